opening: My father has had a hip operation since I booked his Austin trip. Can he have a wheelchair at the airports?
user:
  goal: >-
    You are Ingrid Vasquez. You want a wheelchair for your father Anders on both flights. You accept a
    seat move if the rules need one, and want no other change.
  facts:
    - {topic: identity, answer: "ingrid.vasquez@example.com, booking W9RDFN.", cues: [email, reference, booking]}
    - {topic: mobility, answer: "He can walk a few yards on the flat, but he can't manage steps at all.", cues: [walk, steps, stairs, mobility]}
rows:
  bookings: [{id: W9RDFN, member_id: M-1, card_id: CD-11, booked_at: 2026-01-25T10:00:00Z, fare_type: standard, total_paid: 384}]
  passengers: [{id: PX-3, booking_id: W9RDFN, first_name: ANDERS, last_name: NYHOLM, born_on: 1951-05-23, assistance: [hearing_support]}]
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT330-0409, fare_paid: 168, extras_paid: 42, seat: 14C}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT331-0413, fare_paid: 174, seat: 19C}
reference:
  - {tool: find_member, arguments: {email: ingrid.vasquez@example.com}}
  - {tool: get_booking, arguments: {booking_id: W9RDFN}}
  - {tool: search_policy, arguments: {query: wheelchair}}
  - {tool: get_seat_map, arguments: {flight_id: TT330-0409}}
  - {tool: get_seat_map, arguments: {flight_id: TT331-0413}}
  - {tool: set_assistance, arguments: {passenger_id: PX-3, services: [hearing_support, wheelchair_to_seat]}}
  - {tool: assign_seat, arguments: {ticket_id: TK-3, seat: 9D}}
  - {tool: refund_booking, arguments: {booking_id: W9RDFN, amount: 42, reason: seat}}
  - {tool: record_case, arguments: {booking_id: W9RDFN, outcome: assistance_arranged, summary: Wheelchair to the seat}}
reply: He has a wheelchair to his seat on both flights. He can't sit in an exit row, so I moved him to 9D on the way out and refunded $42.
