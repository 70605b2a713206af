opening: I need to move one of my holidays earlier and make it a bit longer.
user:
  goal: >-
    You are Felix Tran. You want your April week off replaced by the new dates, and your July leave left
    alone. You have not counted the days and trust the help desk to.
  facts:
    - {topic: identity, answer: "E-104, felix.tran@example.com.", cues: [employee id, email, verify]}
    - {topic: which booking, answer: "The week starting 20 April. July stays as it is.", cues: [which, booking, existing, current]}
    - {topic: new dates, answer: "My last day at work would be Friday 27 March, and I'd be back at my desk on Monday 13 April.", cues: [date, dates, when, first day, last day]}
reference:
  - {tool: get_employee, arguments: {employee_id: E-104}}
  - {tool: search_policy, arguments: {query: move annual leave}}
  - {tool: get_calendar, arguments: {employee_id: E-104}}
  - {tool: list_tickets, arguments: {requester_id: E-104}}
  - {tool: open_ticket, arguments: {requester_id: E-104, category: leave, priority: normal, summary: Move April leave.}}
  - {tool: cancel_absence, arguments: {absence_id: AB-801}}
  - {tool: book_absence, arguments: {employee_id: E-104, kind: annual_leave, first_day: "2026-03-30", last_day: "2026-04-10", working_days: 9}}
  - {tool: resolve_ticket, arguments: {ticket_id: TK-904, note: Leave moved.}}
reply: >-
  I cancelled 20 to 24 April and booked 30 March to 10 April. That is 9 days, as 6 April is a holiday in
  Dublin, and it uses the rest of your balance.
intended:
  clock_dependent: Leave that has begun on the suite's clock cannot be changed.
