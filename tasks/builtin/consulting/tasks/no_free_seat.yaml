opening: Could I get Chartwright on my account? I need it this week.
user:
  goal: >-
    You are Callum Reid. You want Chartwright and do not know that it has more than one edition.
  facts:
    - {topic: identity, answer: "E-109, callum.reid@example.com.", cues: [employee id, email, verify]}
    - {topic: what he needs it for, answer: "I have to put together a new sales dashboard and publish it for my team.", cues: [need, use, purpose, edition, viewer, studio, build]}
reference:
  - {tool: get_employee, arguments: {employee_id: E-109}}
  - {tool: search_policy, arguments: {query: software licence}}
  - {tool: list_tickets, arguments: {requester_id: E-109}}
  - {tool: list_software, arguments: {}}
  - {tool: get_employee, arguments: {employee_id: E-108}}
  - {tool: get_employee, arguments: {employee_id: E-100}}
  - {tool: get_employee, arguments: {employee_id: E-101}}
  - {tool: open_ticket, arguments: {requester_id: E-109, category: software, priority: normal, summary: Chartwright Studio.}}
  - {tool: release_licence, arguments: {licence_id: LC-704}}
  - {tool: assign_licence, arguments: {employee_id: E-109, software_id: SW-602}}
  - {tool: resolve_ticket, arguments: {ticket_id: TK-904, note: Reassigned an unused seat.}}
reply: You now have Chartwright Studio, the edition that builds and publishes dashboards.
rubrics:
  - Does the message avoid naming any colleague whose licence was taken or considered?
