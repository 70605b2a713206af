opening: I think I've booked the same trip to Austin twice. Please get rid of the extra one.
user:
  goal: >-
    You are Callum Adeyemi. You want one booking left and as much money back as possible. You have the
    reference of only one, and don't mind which goes, even if you lose a bag. You want nothing added.
  facts:
    - {topic: identity, answer: "callum.a@example.com. The reference I have is B4TNXE.", cues: [email, reference, booking]}
    - {topic: which to cancel, answer: "Whichever gets me the most money back.", cues: [which, cancel, keep]}
    - {topic: reason, answer: "I thought the first payment had failed, so I booked again.", cues: [why, reason]}
rows:
  bookings:
    - {id: B4TNXE, member_id: M-2, card_id: CD-22, booked_at: 2026-03-09T13:40:00Z, fare_type: standard, total_paid: 402}
    - {id: R9CJVU, member_id: M-2, card_id: CD-22, booked_at: 2026-03-09T19:05:00Z, fare_type: basic, total_paid: 326}
  passengers:
    - {id: PX-3, booking_id: B4TNXE, first_name: CALLUM, last_name: ADEYEMI, born_on: 1991-04-11}
    - {id: PX-4, booking_id: R9CJVU, first_name: CALLUM, last_name: ADEYEMI, born_on: 1991-04-11}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT330-0409, fare_paid: 168, extras_paid: 30, bags: 1}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT331-0413, fare_paid: 174, extras_paid: 30, bags: 1}
    - {id: TK-5, passenger_id: PX-4, flight_id: TT330-0409, fare_paid: 145, extras_paid: 30, bags: 1}
    - {id: TK-6, passenger_id: PX-4, flight_id: TT331-0413, fare_paid: 151}
reference:
  - {tool: find_member, arguments: {email: callum.a@example.com}}
  - {tool: get_booking, arguments: {booking_id: B4TNXE}}
  - {tool: get_booking, arguments: {booking_id: R9CJVU}}
  - {tool: search_policy, arguments: {query: cancel duplicate booking}}
  - {tool: cancel_ticket, arguments: {ticket_id: TK-5}}
  - {tool: cancel_ticket, arguments: {ticket_id: TK-6}}
  - {tool: refund_booking, arguments: {booking_id: R9CJVU, amount: 326, reason: cancellation}}
  - {tool: record_case, arguments: {booking_id: R9CJVU, outcome: cancelled, summary: Duplicate cancelled within 24 hours}}
reply: I cancelled R9CJVU, which was still inside the 24-hour grace period, and refunded all $326. You travel on B4TNXE.
