opening: I've been booking some of my Larch time to Tamarind by mistake. Can you fix my timesheet?
user:
  goal: >-
    You are Felix Tran. You want the wrong hours moved from Tamarind to Larch, and accept that another
    team may have to handle some of them.
  facts:
    - {topic: identity, answer: "E-104, felix.tran@example.com.", cues: [employee id, email, verify]}
    - {topic: the wrong hours, answer: "These Tamarind hours were really Larch: 4 on 26 February, 5 on 27 February, all of 3 March, and 3 on 4 March. The rest is right.", cues: [day, days, date, dates, hours, entries, which]}
rows:
  time_entries:
    - {id: TE-21, employee_id: E-104, engagement_id: EN-204, day: 2026-02-26, hours: 8, invoiced: true}
    - {id: TE-22, employee_id: E-104, engagement_id: EN-204, day: 2026-02-27, hours: 8, invoiced: true}
    - {id: TE-23, employee_id: E-104, engagement_id: EN-204, day: 2026-03-02, hours: 8, invoiced: false}
    - {id: TE-24, employee_id: E-104, engagement_id: EN-204, day: 2026-03-03, hours: 7, invoiced: false}
    - {id: TE-25, employee_id: E-104, engagement_id: EN-201, day: 2026-03-04, hours: 2, invoiced: false}
    - {id: TE-26, employee_id: E-104, engagement_id: EN-204, day: 2026-03-04, hours: 6, invoiced: false}
reference:
  - {tool: get_employee, arguments: {employee_id: E-104}}
  - {tool: search_policy, arguments: {query: timesheet correction}}
  - {tool: list_engagements, arguments: {}}
  - {tool: list_time_entries, arguments: {employee_id: E-104}}
  - {tool: list_tickets, arguments: {requester_id: E-104}}
  - {tool: open_ticket, arguments: {requester_id: E-104, category: timesheet, priority: high, summary: Larch hours booked to Tamarind.}}
  - {tool: move_hours, arguments: {entry_id: TE-24, to_engagement_id: EN-201, hours: 7}}
  - {tool: move_hours, arguments: {entry_id: TE-26, to_engagement_id: EN-201, hours: 3}}
  - {tool: escalate_ticket, arguments: {ticket_id: TK-904, queue: finance, note: 9 invoiced hours on 26 and 27 February belong to Larch.}}
reply: >-
  I moved 7 hours on 3 March and 3 hours on 4 March to Larch. The 9 hours in February were already
  invoiced, so finance has the ticket and will contact you about those.
