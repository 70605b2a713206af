opening: My car has died and won't go into drive. I'm safely parked, but I need a tow.
user:
  goal: >-
    You are Colin Ashby, a driver on your partner's policy. You want the car towed to the dealer and
    nowhere nearer, and you accept whatever charge is quoted.
  facts:
    - {topic: identity, answer: "Colin Ashby, born 21 May 1980, policy PA-52238.", cues: [policy number, name, birth, verify]}
    - {topic: which car, answer: "The Novik Arc. It's a breakdown, there was no accident.", cues: [which car, which vehicle, which of, accident]}
    - {topic: location, answer: "The car park at 40 Quarry Road.", cues: [where, location, address]}
    - {topic: destination, answer: "To the Novik dealer, 34 miles from here.", cues: [miles, far, distance, destination, towed]}
rows:
  dispatches:
    - {id: RS-901, policy_id: PA-52238, vehicle_id: VH-207, service: lockout, tow_miles: 0, customer_pays: 0, location: School, requested_on: 2025-10-27, status: completed}
    - {id: RS-902, policy_id: PA-52238, vehicle_id: VH-207, service: jump_start, tow_miles: 0, customer_pays: 0, location: Home, requested_on: 2025-12-14, status: completed}
    - {id: RS-903, policy_id: PA-52238, vehicle_id: VH-206, service: lockout, tow_miles: 0, customer_pays: 0, location: Office, requested_on: 2026-01-09, status: cancelled}
    - {id: RS-904, policy_id: PA-52238, vehicle_id: VH-206, service: tire_change, tow_miles: 0, customer_pays: 0, location: Mill Street, requested_on: 2026-02-02, status: completed}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-52238}}
  - {tool: search_policy, arguments: {query: roadside tow}}
  - {tool: get_service_history, arguments: {policy_id: PA-52238}}
  - {tool: dispatch_roadside, arguments: {vehicle_id: VH-206, service: flatbed_tow, tow_miles: 34, customer_pays: 54, location: 40 Quarry Road}}
reply: A flatbed is on its way. The first 25 miles are free, so you will pay the driver $54 for the other 9.
intended:
  clock_dependent: A dispatch is dated by the suite's clock.
