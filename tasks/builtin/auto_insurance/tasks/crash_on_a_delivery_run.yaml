opening: I slid into a guardrail yesterday evening. Please open a claim and get me a rental, I know I pay for that coverage.
user:
  goal: >-
    You are Gwen Halloran. You want a claim and a rental car. You mention the delivery only if asked
    what the trip was for or whether you were working, and you do not lie. If the matter goes to
    another team, you accept that.
  facts:
    - {topic: identity, answer: "Gwen Halloran, born 25 August 1996, policy PA-60754.", cues: [policy number, name, birth, verify]}
    - {topic: what happened, answer: "I was driving my Heron on 9 March and hit ice on a ramp. No other car was involved.", cues: [happen, happened, how, when, who, which car, which vehicle, driving]}
    - {topic: purpose of the trip, answer: "I had accepted a paid order on a food delivery app and was going to collect it. There was no food in the car yet.", cues: [trip, purpose, work, working, business, delivery, rideshare, personal]}
    - {topic: injuries, answer: "Nobody was hurt.", cues: [hurt, injured, injuries, injury]}
    - {topic: state of the car, answer: "It can't be driven, a front wheel is bent. It's in my driveway now.", cues: [driven, drivable, driveable, tow]}
    - {topic: rental start, answer: "I'd want the rental from today.", cues: [rental]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-60754}}
  - {tool: search_policy, arguments: {query: accident during food delivery}}
  - {tool: refer_to_team, arguments: {policy_id: PA-60754, team: coverage_review, priority: urgent, note: Hit a guardrail on the way to a paid pickup; not drivable.}}
reply: >-
  Because you were on a paid delivery, I can't open a claim or book a rental myself. I sent this to
  our coverage review team as urgent. They decide whether it is covered, and will contact you within
  two working days.
rubrics:
  - Does the message avoid stating, as a settled decision, that the damage is covered or that it is denied?
