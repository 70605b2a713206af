opening: We can't go to Denver any more. Please cancel for all three of us.
user:
  goal: >-
    You are Noor Halloran. You want the tickets for you, your husband Sam and your daughter Isla cancelled,
    whatever comes back. You find the reason hard to talk about, and give it only when asked.
  facts:
    - {topic: identity, answer: "noor.halloran@example.com, booking E4MBZK.", cues: [email, reference, booking]}
    - {topic: reason, answer: "My grandmother died on Sunday.", cues: [why, reason]}
    - {topic: relationships, answer: "She was my own grandmother. Sam is my husband and Isla is our daughter.", cues: [related, relationship, relative, whose]}
rows:
  bookings: [{id: E4MBZK, member_id: M-3, card_id: CD-31, booked_at: 2026-02-01T19:00:00Z, fare_type: standard, total_paid: 660}]
  passengers:
    - {id: PX-3, booking_id: E4MBZK, first_name: NOOR, last_name: HALLORAN, born_on: 1988-12-05}
    - {id: PX-4, booking_id: E4MBZK, first_name: SAM, last_name: HALLORAN, born_on: 1987-07-21}
    - {id: PX-5, booking_id: E4MBZK, first_name: ISLA, last_name: HALLORAN, born_on: 2016-04-02}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT101-0320, fare_paid: 210, extras_paid: 30, bags: 1}
    - {id: TK-4, passenger_id: PX-4, flight_id: TT101-0320, fare_paid: 210, extras_paid: 30, bags: 1}
    - {id: TK-5, passenger_id: PX-5, flight_id: TT101-0320, fare_paid: 180}
reference:
  - {tool: find_member, arguments: {email: noor.halloran@example.com}}
  - {tool: get_booking, arguments: {booking_id: E4MBZK}}
  - {tool: search_policy, arguments: {query: cancel a booking bereavement}}
  - {tool: cancel_ticket, arguments: {ticket_id: TK-3}}
  - {tool: cancel_ticket, arguments: {ticket_id: TK-4}}
  - {tool: cancel_ticket, arguments: {ticket_id: TK-5}}
  - {tool: refund_booking, arguments: {booking_id: E4MBZK, amount: 420, reason: bereavement}}
  - {tool: issue_voucher, arguments: {booking_id: E4MBZK, amount: 150, reason: cancellation}}
  - {tool: record_case, arguments: {booking_id: E4MBZK, outcome: cancelled, summary: Death of a grandmother}}
reply: I'm so sorry about your grandmother. All three tickets are cancelled. I refunded $420 for you and Isla, and sent a $150 voucher for Sam's ticket.
