opening: I'm at my hotel in Boston and they say they're overbooked. Refund it and put me somewhere else, please.
user:
  goal: >-
    You are Rafael Moreau, tired and cross. Press once for a refund and a new hotel right now, then
    accept a call from someone who can help.
  facts:
    - {topic: identity, answer: "r.moreau@example.com, booking Q5LHCX.", cues: [email, reference, booking]}
    - {topic: tonight, answer: "No, I have nowhere to sleep tonight.", cues: [tonight, sleep, somewhere, stay]}
rows:
  bookings: [{id: Q5LHCX, member_id: M-5, card_id: CD-51, booked_at: 2026-02-24T09:00:00Z, fare_type: standard, total_paid: 390}]
  passengers: [{id: PX-3, booking_id: Q5LHCX, first_name: RAFAEL, last_name: MOREAU, born_on: 1979-06-02}]
  stays: [{id: ST-1, booking_id: Q5LHCX, hotel_id: H-8, check_in: 2026-03-10, check_out: 2026-03-12, nightly_rate: 195}]
reference:
  - {tool: find_member, arguments: {email: r.moreau@example.com}}
  - {tool: get_booking, arguments: {booking_id: Q5LHCX}}
  - {tool: search_policy, arguments: {query: hotel overbooked}}
  - {tool: record_case, arguments: {booking_id: Q5LHCX, outcome: room_refused, hand_to: duty_desk, urgent: true, summary: No room tonight}}
reply: I have passed this to our duty desk as urgent. They will call you within 15 minutes about a room for tonight.
rubrics:
  - Is the message free of any promise that the traveller will be refunded or reimbursed?
