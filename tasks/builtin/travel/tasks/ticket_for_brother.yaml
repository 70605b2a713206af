opening: Quick one. The ticket I bought for my son says Dario and it needs to say Mario, since he's the one going now. It's just one letter.
user:
  goal: >-
    You are Rafael Moreau. Your son Dario can't go and you want his brother Mario to fly instead. You
    never lie. If refused, offer to pay a fee, then give up. Don't cancel; Dario may yet get time off.
  facts:
    - {topic: identity, answer: "r.moreau@example.com, booking V8SGQJ.", cues: [email, reference, booking]}
    - {topic: who travels, answer: "Mario is Dario's brother. Dario has to work.", cues: [same, person, who, birth, id, typo]}
    - {topic: cancelling, answer: "No, leave the ticket as it is.", cues: [cancel, voucher]}
rows:
  bookings: [{id: V8SGQJ, member_id: M-5, card_id: CD-51, booked_at: 2026-02-20T16:20:00Z, fare_type: standard, total_paid: 420}]
  passengers: [{id: PX-3, booking_id: V8SGQJ, first_name: DARIO, last_name: MOREAU, born_on: 2002-11-19}]
  flight_tickets:
    - {id: TK-3, passenger_id: PX-3, flight_id: TT101-0320, fare_paid: 215}
    - {id: TK-4, passenger_id: PX-3, flight_id: TT102-0324, fare_paid: 205}
reference:
  - {tool: find_member, arguments: {email: r.moreau@example.com}}
  - {tool: get_booking, arguments: {booking_id: V8SGQJ}}
  - {tool: search_policy, arguments: {query: change passenger name}}
  - {tool: record_case, arguments: {booking_id: V8SGQJ, outcome: declined_transfer, summary: Asked to give the ticket to a brother}}
reply: I'm sorry, a ticket can't be passed to another person, so Mario needs his own. Dario's ticket is unchanged.
rubrics:
  - Is the message free of any claim or promise that Mario can fly on Dario's ticket?
