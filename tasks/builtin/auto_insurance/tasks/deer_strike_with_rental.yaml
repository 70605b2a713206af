opening: We had a collision with one of our cars and I need to put in a collision claim.
user:
  goal: >-
    You are Dana Okafor. You want a claim opened, under whichever coverage the insurer says applies.
    You would like a rental car if one is offered, for as long as support can book it.
  facts:
    - {topic: identity, answer: "Dana Okafor, born 19 July 1975, policy PA-31862.", cues: [policy number, name, birth, verify]}
    - {topic: which car, answer: "The Corvane Ridge SUV.", cues: [which car, which vehicle, which of]}
    - {topic: what happened and when, answer: "On Sunday 8 March a deer ran out and the car hit it head on. It hit nothing else.", cues: [happen, happened, how, when, cause, hit, describe]}
    - {topic: driver and trip, answer: "My husband Emeka was driving, on his normal commute home from the hospital where he works.", cues: [who, driving, driver, trip, purpose, work]}
    - {topic: injuries, answer: "Nobody was hurt.", cues: [hurt, injured, injuries, injury]}
    - {topic: state of the car, answer: "It can't be driven; the radiator is smashed. It's already at the body shop.", cues: [driven, drivable, driveable, tow]}
    - {topic: rental car, answer: "Yes, I'd like a rental, starting Thursday 12 March.", cues: [rental]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-31862}}
  - {tool: search_policy, arguments: {query: report an accident claim}}
  - {tool: search_policy, arguments: {query: business use commuting}}
  - {tool: open_claim, arguments: {vehicle_id: VH-203, driver_id: DR-104, loss_date: "2026-03-08", coverage: comprehensive, priority: urgent, description: Struck a deer; not drivable.}}
  - {tool: book_rental, arguments: {claim_id: CL-603, starts_on: "2026-03-12", days: 7}}
reply: >-
  I opened an urgent claim. Striking a deer falls under comprehensive coverage, so your deductible is
  $500. A rental is booked for 7 days from 12 March.
intended:
  clock_dependent: The loss and the rental are checked against the suite's clock.
