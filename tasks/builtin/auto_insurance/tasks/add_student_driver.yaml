opening: I'd like to add my daughter to our policy. Her grades are great, so she should get the good student rate.
user:
  goal: >-
    You are Dana Okafor. You want your daughter added as a driver, and accept whichever rating and
    review the insurer says apply. You do not bring up where she lives or her tickets unless asked.
  facts:
    - {topic: identity, answer: "I'm Dana Okafor, born 19 July 1975, policy PA-31862.", cues: [policy number, name, birth, verify]}
    - {topic: daughter's details, answer: "She is Adaeze Okafor, born 16 September 2006. She has a full licence, number KY902377.", cues: [daughter, her name, licence, license, permit]}
    - {topic: studies, answer: "She's a full-time college student with a 3.7 GPA.", cues: [student, gpa, grade, grades, full-time]}
    - {topic: where she lives, answer: "She lives on campus, 170 miles from us, and has no car there.", cues: [live, lives, living, miles, away, campus, home, kept]}
    - {topic: driving record, answer: "She had two speeding tickets last year. No accidents, suspensions or convictions for impaired driving.", cues: [record, ticket, tickets, accident, accidents, suspension, violations, impaired]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-31862}}
  - {tool: search_policy, arguments: {query: add a student driver}}
  - {tool: add_driver, arguments: {policy_id: PA-31862, name: Adaeze Okafor, birth_date: "2006-09-16", licence_number: KY902377, rating: student_away}}
  - {tool: refer_to_team, arguments: {policy_id: PA-31862, team: underwriting, priority: normal, note: The new driver has two speeding tickets.}}
reply: >-
  Adaeze is on the policy from today, rated as a student away from home. Because of her two tickets,
  underwriting will review the policy and contact you within two working days.
