opening: I need to add some luggage to my Denver trip.
user:
  goal: >-
    You are Callum Adeyemi. You have one suitcase booked each way and want to add your skis both ways
    and a box on the way home only. You accept the cost and won't repack.
  facts:
    - {topic: identity, answer: "callum.a@example.com, booking C2XHMR.", cues: [email, reference, booking]}
    - {topic: what to add, answer: "On top of my suitcase, a ski bag both ways, and a box of books on the way home only.", cues: [many, what, which, bags]}
    - {topic: weights, answer: "The ski bag is 25 kg and the box is 27 kg.", cues: [weigh, kg, heavy]}
    - {topic: card, answer: "My new Visa, ending 2286.", cues: [card, pay, charge]}
rows:
  bookings: [{id: C2XHMR, member_id: M-2, card_id: CD-21, booked_at: 2026-01-06T11:30:00Z, fare_type: standard, total_paid: 452}]
  passengers: [{id: PX-3, booking_id: C2XHMR, first_name: CALLUM, last_name: ADEYEMI, born_on: 1991-04-11}]
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT101-0320, fare_paid: 196, extras_paid: 30, bags: 1}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT102-0324, fare_paid: 196, extras_paid: 30, bags: 1}
reference:
  - {tool: find_member, arguments: {email: callum.a@example.com}}
  - {tool: get_booking, arguments: {booking_id: C2XHMR}}
  - {tool: search_policy, arguments: {query: add checked bags}}
  - {tool: set_bags, arguments: {ticket_id: TK-3, bags: 2}}
  - {tool: set_bags, arguments: {ticket_id: TK-4, bags: 3}}
  - {tool: charge_card, arguments: {booking_id: C2XHMR, card_id: CD-22, amount: 230, reason: bags}}
  - {tool: record_case, arguments: {booking_id: C2XHMR, outcome: bags_added, summary: Skis both ways and a heavy box home}}
reply: You have two bags out and three back. I charged $230, which is $45 each way for the skis and $140 for the heavy box.
