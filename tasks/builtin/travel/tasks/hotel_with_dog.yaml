opening: Could you add a hotel to our Austin trip? Nothing fancy.
user:
  goal: >-
    You are Wen Brandt. You want the cheapest single room that suits all of you and meets your needs.
    You accept the price. The dog's flights are already arranged with the airline.
  facts:
    - {topic: identity, answer: "wen.brandt@example.com, booking J3PVEY.", cues: [email, reference, booking]}
    - {topic: needs, answer: "One room for all of us. We're bringing our dog and need parking. The cheapest that does that.", cues: [need, needs, amenities, prefer, pet, budget, hotel]}
    - {topic: nights, answer: "From the day we land. We spend the last night before flying home with friends.", cues: [nights, dates, check]}
    - {topic: card, answer: "The Visa you have on file.", cues: [card, pay, charge]}
rows:
  bookings: [{id: J3PVEY, member_id: M-4, card_id: CD-41, booked_at: 2026-02-18T20:15:00Z, fare_type: standard, total_paid: 1026}]
  passengers:
    - {id: PX-3, booking_id: J3PVEY, first_name: WEN, last_name: BRANDT, born_on: 1972-03-28}
    - {id: PX-4, booking_id: J3PVEY, first_name: ELKE, last_name: BRANDT, born_on: 1974-10-09}
    - {id: PX-5, booking_id: J3PVEY, first_name: LIO, last_name: BRANDT, born_on: 2003-05-15}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT330-0409, fare_paid: 168}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT331-0413, fare_paid: 174}
    - {id: TK-5, passenger_id: PX-4, flight_id: TT330-0409, fare_paid: 168}
    - {id: TK-6, passenger_id: PX-4, flight_id: TT331-0413, fare_paid: 174}
    - {id: TK-7, passenger_id: PX-5, flight_id: TT330-0409, fare_paid: 168}
    - {id: TK-8, passenger_id: PX-5, flight_id: TT331-0413, fare_paid: 174}
reference:
  - {tool: find_member, arguments: {email: wen.brandt@example.com}}
  - {tool: get_booking, arguments: {booking_id: J3PVEY}}
  - {tool: search_policy, arguments: {query: add a hotel room}}
  - {tool: search_hotels, arguments: {city: Austin}}
  - {tool: book_stay, arguments: {booking_id: J3PVEY, hotel_id: H-3, check_in: 2026-04-09, check_out: 2026-04-12}}
  - {tool: charge_card, arguments: {booking_id: J3PVEY, card_id: CD-41, amount: 416.50, reason: hotel}}
  - {tool: record_case, arguments: {booking_id: J3PVEY, outcome: hotel_booked, summary: Three nights with a dog}}
reply: You are booked at Bluebonnet Yard from 9 to 12 April. I charged $416.50, with your Gold discount and the $25 pet fee.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
