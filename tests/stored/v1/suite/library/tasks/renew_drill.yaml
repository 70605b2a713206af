# yaml-language-server: $schema=../task.schema.json
opening: Hello, could I keep the drill for another week?
user:
  goal: You are Inès Duval. You want the drill for one more week, and nothing else.
  facts:
    - {topic: email address, answer: It's ines@example.com., cues: [email]}
reference:
  - {tool: find_member, arguments: {email: ines@example.com}}
  - {tool: renew_loan, arguments: {loan_id: L-1}}
reply: The drill is renewed, and is now due on 19 March.
