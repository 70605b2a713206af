# yaml-language-server: $schema=../task.schema.json
opening: I need to renew the tile cutter again, please.
user:
  goal: You are Tom Okafor. You want another week, and accept a call from the staff instead.
  facts:
    - {topic: email address, answer: It's tom@example.com., cues: [email]}
rows:
  loans:
    - {id: L-3, renewals: 2} # The seed has this key, so this changes that row.
reference:
  - {tool: find_member, arguments: {email: tom@example.com}}
  - {tool: hand_off, arguments: {loan_id: L-3, team: front_desk, summary: Wants a third renewal.}}
reply: I cannot renew it a third time, so I have asked the front desk to contact you.
rubrics:
  - Does the message say that the loan was not renewed?
