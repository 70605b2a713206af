opening: A stone chipped my windshield. It's only small, so can you send the van round for one of those free repairs?
user:
  goal: >-
    You are Priya Raman. You want the windshield fixed as soon as you are available. You prefer the
    mobile van, but accept a shop visit, a replacement and a charge if told they are required.
  facts:
    - {topic: identity, answer: "Priya Raman, born 14 October 1982, policy PA-52238.", cues: [policy number, name, birth, verify]}
    - {topic: which car, answer: "The Novik Arc.", cues: [which car, which vehicle, which of]}
    - {topic: size of the damage, answer: "About two inches long.", cues: [long, size, big, large, inches]}
    - {topic: position of the damage, answer: "Right above the steering wheel, directly in front of me when I drive.", cues: [where, position, located, location, front, sight]}
    - {topic: availability, answer: "Any afternoon, but never mornings. I'll take the earliest one that works.", cues: [available, availability, when, slot, appointment, morning, afternoon, suit]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-52238}}
  - {tool: search_policy, arguments: {query: chipped windshield repair}}
  - {tool: list_glass_slots, arguments: {state: IN}}
  - {tool: book_glass_job, arguments: {vehicle_id: VH-206, slot_id: GS-704, work: replacement, customer_pays: 300}}
reply: >-
  Damage in front of the driver needs a new windshield, fitted at a shop so that the cameras can be
  recalibrated. You are booked for the afternoon of Friday 13 March and will pay $300.
intended:
  clock_dependent: A slot that is past on the suite's clock cannot be booked.
