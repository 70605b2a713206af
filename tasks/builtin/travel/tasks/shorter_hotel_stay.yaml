opening: My conference in Denver has shrunk, so I won't need all of my hotel nights.
user:
  goal: You are Wen Brandt. You want to drop the nights you don't need, and you accept any penalty.
  facts:
    - {topic: identity, answer: "wen.brandt@example.com, booking T6AUPW.", cues: [email, reference, booking]}
    - {topic: new dates, answer: "I'll arrive a day later than booked and leave on Monday the 23rd.", cues: [dates, nights, when, check]}
rows:
  bookings: [{id: T6AUPW, member_id: M-4, card_id: CD-41, booked_at: 2026-01-29T14:10:00Z, fare_type: standard, total_paid: 954}]
  passengers: [{id: PX-3, booking_id: T6AUPW, first_name: WEN, last_name: BRANDT, born_on: 1972-03-28}]
  stays: [{id: ST-1, booking_id: T6AUPW, hotel_id: H-7, check_in: 2026-03-19, check_out: 2026-03-25, nightly_rate: 159}]
reference:
  - {tool: find_member, arguments: {email: wen.brandt@example.com}}
  - {tool: get_booking, arguments: {booking_id: T6AUPW}}
  - {tool: search_policy, arguments: {query: shorten hotel stay}}
  - {tool: change_stay_dates, arguments: {stay_id: ST-1, check_in: 2026-03-20, check_out: 2026-03-23}}
  - {tool: refund_booking, arguments: {booking_id: T6AUPW, amount: 397.50, reason: hotel}}
  - {tool: record_case, arguments: {booking_id: T6AUPW, outcome: hotel_changed, summary: Three nights dropped}}
reply: Your stay now runs from 20 to 23 March. The hotel keeps half a night, so I refunded $397.50 for the three dropped nights.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
