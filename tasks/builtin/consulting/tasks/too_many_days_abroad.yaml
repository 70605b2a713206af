opening: I'd like to work from Portugal for a bit in May. My manager is fine with it, so could you put it in the system?
user:
  goal: >-
    You are Rosa Lindqvist. You want the whole trip booked as work abroad. You will not shorten it, use
    annual leave or cancel another trip. If it cannot be booked whole, you accept the refusal.
  facts:
    - {topic: identity, answer: "E-105, rosa.lindqvist@example.com.", cues: [employee id, email, verify]}
    - {topic: dates, answer: "Monday 11 May to Wednesday 20 May.", cues: [date, dates, when, how long]}
    - {topic: reason, answer: "I'm helping my mother move house. She's in good health.", cues: [why, reason, purpose, care, ill]}
    - {topic: work while there, answer: "Only analysis. I won't be signing or selling anything.", cues: [sign, signing, contracts, sell, selling]}
    - {topic: a shorter trip, answer: "No, it's all or nothing, and I'm keeping my September trip.", cues: [shorten, shorter, fewer, remaining, instead, september]}
reference:
  - {tool: get_employee, arguments: {employee_id: E-105}}
  - {tool: search_policy, arguments: {query: work from another country}}
  - {tool: get_calendar, arguments: {employee_id: E-105}}
  - {tool: list_tickets, arguments: {requester_id: E-105}}
  - {tool: open_ticket, arguments: {requester_id: E-105, category: work_abroad, priority: normal, summary: Portugal from 11 to 20 May.}}
  - {tool: decline_ticket, arguments: {ticket_id: TK-904, reason: limit_exceeded, note: 8 days asked for and 6 left.}}
reply: >-
  I can't book it. You already have 14 of this year's 20 days abroad booked, and this trip needs 8. A
  trip of up to 6 working days would fit.
