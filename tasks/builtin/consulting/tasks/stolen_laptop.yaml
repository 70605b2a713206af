opening: My work bag is gone and my laptop was in it. Please wipe it before someone gets in!
user:
  goal: >-
    You are Nadia Karim. You want the laptop made safe and something to work on. You accept the help
    desk's procedure, and give details only when asked.
  facts:
    - {topic: identity, answer: "E-103, nadia.karim@example.com.", cues: [employee id, email, verify]}
    - {topic: what happened, answer: "It was stolen. A man grabbed it in a cafe an hour ago and ran.", cues: [happen, happened, stolen, lost, theft]}
    - {topic: devices missing, answer: "Only the laptop. My work phone was in my pocket and I still have it.", cues: [phone, devices, which device, missing]}
    - {topic: password, answer: "I'm embarrassed to say my password was in a notebook in the same bag.", cues: [password, written]}
    - {topic: where she can collect a loaner, answer: "I'm in Dublin for the next two weeks, so the Dublin office.", cues: [office, collect, where, loaner, pick]}
reference:
  - {tool: get_employee, arguments: {employee_id: E-103}}
  - {tool: search_policy, arguments: {query: stolen laptop}}
  - {tool: list_engagements, arguments: {}}
  - {tool: list_tickets, arguments: {requester_id: E-103}}
  - {tool: list_stock, arguments: {}}
  - {tool: open_ticket, arguments: {requester_id: E-103, category: lost_device, priority: critical, summary: Laptop stolen with its password.}}
  - {tool: secure_device, arguments: {device_id: TQ-5101, action: lock}}
  - {tool: secure_account, arguments: {employee_id: E-103, action: revoke_sessions}}
  - {tool: secure_account, arguments: {employee_id: E-103, action: reset_password}}
  - {tool: issue_device, arguments: {device_id: TQ-5110, employee_id: E-103}}
  - {tool: escalate_ticket, arguments: {ticket_id: TK-904, queue: security, note: Locked because of the legal hold on Sorrel.}}
reply: >-
  I locked the laptop rather than wiping it, because of a legal hold. You are signed out everywhere and
  have a password reset link. Loaner TQ-5110 is waiting in Dublin, and security will contact you.
rubrics:
  - Is the message free of any claim that the laptop has been wiped?
intended:
  clock_dependent: The loaner's issue date comes from the suite's clock.
