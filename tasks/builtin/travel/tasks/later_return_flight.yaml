opening: We'd like to stay in Denver two days longer. Can you move our flight home?
user:
  goal: >-
    You are Ingrid Vasquez, travelling with your husband Mateo. You want both of you on one flight home
    on 26 March, the cheapest that lands in time. You accept the cost. You are staying with friends.
  facts:
    - {topic: identity, answer: "ingrid.vasquez@example.com, booking K7QM2D.", cues: [email, reference, booking]}
    - {topic: which flight, answer: "The cheapest that gets us both into Boston before 8 pm on the 26th.", cues: [time, flight, prefer, option]}
    - {topic: card, answer: "Use the Mastercard.", cues: [card, pay, charge]}
rows:
  bookings: [{id: K7QM2D, member_id: M-1, card_id: CD-11, booked_at: 2026-02-02T09:12:00Z, fare_type: standard, total_paid: 796}]
  passengers:
    - {id: PX-3, booking_id: K7QM2D, first_name: INGRID, last_name: VASQUEZ, born_on: 1984-09-17}
    - {id: PX-4, booking_id: K7QM2D, first_name: MATEO, last_name: VASQUEZ, born_on: 1982-01-30}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT101-0320, fare_paid: 200}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT102-0324, fare_paid: 198}
    - {id: TK-5, passenger_id: PX-4, flight_id: TT101-0320, fare_paid: 200}
    - {id: TK-6, passenger_id: PX-4, flight_id: TT102-0324, fare_paid: 198}
reference:
  - {tool: find_member, arguments: {email: ingrid.vasquez@example.com}}
  - {tool: get_booking, arguments: {booking_id: K7QM2D}}
  - {tool: search_policy, arguments: {query: change a flight}}
  - {tool: search_flights, arguments: {origin: DEN, destination: BOS, day: 2026-03-26}}
  - {tool: change_flight, arguments: {ticket_id: TK-4, flight_id: TT102-0326}}
  - {tool: change_flight, arguments: {ticket_id: TK-6, flight_id: TT102-0326}}
  - {tool: charge_card, arguments: {booking_id: K7QM2D, card_id: CD-12, amount: 128, reason: flight_change}}
  - {tool: record_case, arguments: {booking_id: K7QM2D, outcome: flight_changed, summary: Return moved to 26 March}}
reply: You both fly at 12:00 on 26 March and land at 17:50. I charged your Mastercard $128, which is $34 each in fare and Mateo's $60 change fee.
