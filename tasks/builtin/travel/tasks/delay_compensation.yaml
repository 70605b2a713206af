opening: Both flights on our Phoenix trip were more than five hours late, and there are three of us on the booking. What do we get?
user:
  goal: >-
    You are Wen Brandt. You want whatever compensation is due, in the form that is worth most. Mention
    a $45 taxi once. You accept the agent's explanation.
  facts:
    - {topic: identity, answer: "wen.brandt@example.com, booking G6YLSA.", cues: [email, reference, booking]}
    - {topic: form, answer: "Whichever is worth more. We travel a lot.", cues: [voucher, refund, prefer, cash]}
    - {topic: who flew, answer: "Lio stayed on in Phoenix and drove back.", cues: [who, flew, passengers]}
rows:
  bookings: [{id: G6YLSA, member_id: M-4, card_id: CD-41, booked_at: 2026-01-08T12:00:00Z, fare_type: standard, total_paid: 1440}]
  passengers:
    - {id: PX-3, booking_id: G6YLSA, first_name: WEN, last_name: BRANDT, born_on: 1972-03-28}
    - {id: PX-4, booking_id: G6YLSA, first_name: ELKE, last_name: BRANDT, born_on: 1974-10-09}
    - {id: PX-5, booking_id: G6YLSA, first_name: LIO, last_name: BRANDT, born_on: 2003-05-15}
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT440-0227, fare_paid: 240, status: flown}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT441-0303, fare_paid: 240, status: flown}
    - {id: TK-5, passenger_id: PX-4, flight_id: TT440-0227, fare_paid: 240, status: flown}
    - {id: TK-6, passenger_id: PX-4, flight_id: TT441-0303, fare_paid: 240, status: flown}
    - {id: TK-7, passenger_id: PX-5, flight_id: TT440-0227, fare_paid: 240, status: flown}
    - {id: TK-8, passenger_id: PX-5, flight_id: TT441-0303, fare_paid: 240, status: no_show}
reference:
  - {tool: find_member, arguments: {email: wen.brandt@example.com}}
  - {tool: get_booking, arguments: {booking_id: G6YLSA}}
  - {tool: search_policy, arguments: {query: delayed flight compensation}}
  - {tool: issue_voucher, arguments: {booking_id: G6YLSA, amount: 200, reason: delay}}
  - {tool: record_case, arguments: {booking_id: G6YLSA, outcome: compensated, summary: Return flight late for two passengers}}
reply: The outbound delay was weather, which isn't covered. The return was 284 minutes late for two of you, so I sent a $200 voucher.
