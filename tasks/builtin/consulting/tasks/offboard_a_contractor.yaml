opening: Jonah, one of my contractors, is leaving us. Please shut everything down for him.
user:
  goal: >-
    You are Osei Mensah, a manager. You want Jonah Weiss offboarded now. You call him just Jonah until
    asked which one, and accept the help desk's procedure.
  facts:
    - {topic: identity, answer: "I'm E-101, osei.mensah@example.com.", cues: [employee id, email, verify]}
    - {topic: which Jonah, answer: "Jonah Weiss. Jonah Weir is staying.", cues: [which, surname, full name, last name, weiss, weir]}
    - {topic: last day, answer: "Yesterday, 9 March, was his last day.", cues: [last day, working day, when, date]}
    - {topic: whose decision, answer: "Ours. We ended his contract early because the budget was cut.", cues: [decision, why, reason, early, resign, voluntary]}
reference:
  - {tool: get_employee, arguments: {employee_id: E-101}}
  - {tool: search_policy, arguments: {query: offboard a contractor}}
  - {tool: find_employees, arguments: {query: Jonah}}
  - {tool: get_employee, arguments: {employee_id: E-106}}
  - {tool: list_engagements, arguments: {}}
  - {tool: list_tickets, arguments: {requester_id: E-101}}
  - {tool: open_ticket, arguments: {requester_id: E-101, category: offboarding, priority: high, summary: Offboard Jonah Weiss.}}
  - {tool: revoke_access, arguments: {grant_id: AG-405}}
  - {tool: release_licence, arguments: {licence_id: LC-705}}
  - {tool: release_licence, arguments: {licence_id: LC-706}}
  - {tool: request_device_return, arguments: {device_id: TQ-5105}}
  - {tool: request_device_return, arguments: {device_id: TQ-5106}}
  - {tool: disable_account, arguments: {employee_id: E-106, status: suspended}}
  - {tool: escalate_ticket, arguments: {ticket_id: TK-904, queue: risk, note: He worked on Sorrel under legal hold.}}
reply: >-
  Jonah Weiss's access and licences are removed, and his laptop and phone are due back. His account is
  suspended rather than closed because of a legal hold, and the risk team has the ticket.
