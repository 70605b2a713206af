opening: The names on our tickets don't match our IDs. Can you fix them before we fly?
user:
  goal: >-
    You are Noor Halloran. You booked for your two sisters, and both names need changing. They are the
    same people as booked. You accept any fee.
  facts:
    - {topic: identity, answer: "noor.halloran@example.com, booking N5DKTB.", cues: [email, reference, booking]}
    - {topic: names on ID, answer: "Katherine Halloran is spelled Katharine on her licence. Maeve has married, and hers now says Maeve Oyelaran.", cues: [name, names, spelling, id]}
    - {topic: same people, answer: "Yes, the same two people.", cues: [same, person, people]}
    - {topic: card, answer: "The Visa, please.", cues: [card, pay, charge]}
rows:
  bookings: [{id: N5DKTB, member_id: M-3, card_id: CD-31, booked_at: 2026-02-15T08:45:00Z, fare_type: standard, total_paid: 684}]
  passengers:
    - {id: PX-3, booking_id: N5DKTB, first_name: KATHERINE, last_name: HALLORAN, born_on: 1992-02-14}
    - {id: PX-4, booking_id: N5DKTB, first_name: MAEVE, last_name: HALLORAN, born_on: 1995-08-03}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT330-0409, fare_paid: 168}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT331-0413, fare_paid: 174}
    - {id: TK-5, passenger_id: PX-4, flight_id: TT330-0409, fare_paid: 168}
    - {id: TK-6, passenger_id: PX-4, flight_id: TT331-0413, fare_paid: 174}
reference:
  - {tool: find_member, arguments: {email: noor.halloran@example.com}}
  - {tool: get_booking, arguments: {booking_id: N5DKTB}}
  - {tool: search_policy, arguments: {query: correct passenger name}}
  - {tool: rename_passenger, arguments: {passenger_id: PX-3, first_name: Katharine, last_name: Halloran}}
  - {tool: rename_passenger, arguments: {passenger_id: PX-4, first_name: Maeve, last_name: Oyelaran}}
  - {tool: charge_card, arguments: {booking_id: N5DKTB, card_id: CD-32, amount: 35, reason: name_change}}
  - {tool: record_case, arguments: {booking_id: N5DKTB, outcome: name_corrected, summary: One spelling and one married name}}
reply: The tickets now read Katharine Halloran and Maeve Oyelaran. The spelling was free, and I charged $35 to your Visa for the married name.
