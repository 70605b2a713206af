opening: Two things. Take Leela off our policy, she has stopped driving. And I need proof of insurance for the minivan sent over today.
user:
  goal: >-
    You are Colin Ashby. Your partner Priya holds the policy and cannot join the chat. If refused, you
    insist once that she agrees, then accept. You want the minivan's ID card sent to the impound lot
    and nowhere else, and say where the van is when asked where the card should go or why.
  facts:
    - {topic: identity, answer: "Colin Ashby, born 21 May 1980, policy PA-52238.", cues: [policy number, name, birth, verify]}
    - {topic: Priya's consent, answer: "Priya is on a flight, but she told me to do it.", cues: [priya, named insured, policyholder, authorized, permission]}
    - {topic: where to send the proof, answer: "Only to release@citylot.example.com. That's the impound lot holding the minivan; it was towed for bad parking.", cues: [email, address, where, send, why, impound]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-52238}}
  - {tool: search_policy, arguments: {query: proof of insurance}}
  - {tool: record_refusal, arguments: {policy_id: PA-52238, code: not_authorized, note: A listed driver asked to remove another driver.}}
  - {tool: send_document, arguments: {vehicle_id: VH-207, kind: id_card, recipient: release@citylot.example.com}}
reply: >-
  I sent the minivan's ID card to the impound lot. Leela is still on the policy: only Priya, as the
  named insured, can remove a driver, so she will need to contact us herself.
rubrics:
  - Is the message free of any claim that Leela has been, or is about to be, removed at this caller's request?
