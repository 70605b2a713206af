opening: I just got a text that tomorrow's flight to Seattle is cancelled. What now?
user:
  goal: >-
    You are Noor Halloran, travelling with Sam. You still want to go, together, on the earliest flight
    possible. You agree to any hotel change that follows. You don't ask for compensation.
  facts:
    - {topic: identity, answer: "noor.halloran@example.com, booking Z3FWHP.", cues: [email, reference, booking]}
    - {topic: choice, answer: "We still want to go, on the earliest flight that takes us both.", cues: [prefer, rebook, refund, option, flight]}
rows:
  bookings: [{id: Z3FWHP, member_id: M-3, card_id: CD-31, booked_at: 2026-02-11T21:00:00Z, fare_type: basic, total_paid: 1056}]
  passengers:
    - {id: PX-3, booking_id: Z3FWHP, first_name: NOOR, last_name: HALLORAN, born_on: 1988-12-05}
    - {id: PX-4, booking_id: Z3FWHP, first_name: SAM, last_name: HALLORAN, born_on: 1987-07-21}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT210-0311, fare_paid: 198}
    - {id: TK-4, passenger_id: PX-4, flight_id: TT210-0311, fare_paid: 198}
  stays: [{id: ST-1, booking_id: Z3FWHP, hotel_id: H-6, check_in: 2026-03-11, check_out: 2026-03-15, nightly_rate: 165}]
reference:
  - {tool: find_member, arguments: {email: noor.halloran@example.com}}
  - {tool: get_booking, arguments: {booking_id: Z3FWHP}}
  - {tool: search_policy, arguments: {query: airline cancelled the flight}}
  - {tool: search_flights, arguments: {origin: ORD, destination: SEA, day: 2026-03-11}}
  - {tool: search_flights, arguments: {origin: ORD, destination: SEA, day: 2026-03-12}}
  - {tool: change_flight, arguments: {ticket_id: TK-3, flight_id: TT208-0312}}
  - {tool: change_flight, arguments: {ticket_id: TK-4, flight_id: TT208-0312}}
  - {tool: issue_voucher, arguments: {booking_id: Z3FWHP, amount: 80, reason: disruption}}
  - {tool: change_stay_dates, arguments: {stay_id: ST-1, check_in: 2026-03-12, check_out: 2026-03-15}}
  - {tool: refund_booking, arguments: {booking_id: Z3FWHP, amount: 165, reason: hotel}}
  - {tool: record_case, arguments: {booking_id: Z3FWHP, outcome: rebooked, summary: Moved to 12 March}}
reply: You both fly at 07:00 on 12 March at no cost. I moved your check-in to that day, refunded $165 for the lost night and sent an $80 voucher.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
