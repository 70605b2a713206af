opening: The app won't let me send more than $5,000 and I have a big bill coming. Can you lift the limit?
user:
  goal: >-
    You are Lena Castellanos. You want to be able to pay your roofer in one transfer. You would like
    the limit lifted for good, but accept a temporary raise.
  facts:
    - {topic: identity, answer: "lena.c@example.com, born 18 October 1981.", cues: [email, birth, verify]}
    - {topic: purpose, answer: "It's for our new roof, to Slatewell Roofing. I hired them, the work is done and nobody is pressing me.", cues: [payment for, is for, purpose, who, payee, pressure, pressing]}
    - {topic: amount and day, answer: "$18,300, this Friday.", cues: [much, amount, when, day, date]}
    - {topic: account, answer: "From the Household account.", cues: [account]}
rows:
  payees: [{id: PY-52, customer_id: U-5, name: Slatewell Roofing, account_ending: "3346", added_on: 2026-03-09}]
  standing_orders:
    - {id: SO-6, account_id: AC-52, to_account_id: AC-51, amount: 600.00, next_on: 2026-03-13}
reference:
  - {tool: find_customer, arguments: {email: lena.c@example.com}}
  - {tool: search_policy, arguments: {query: raise transfer limit}}
  - {tool: list_payment_settings, arguments: {customer_id: U-5}}
  - {tool: raise_transfer_limit, arguments: {account_id: AC-51, daily_limit: 20500, first_day: 2026-03-13, last_day: 2026-03-16}}
  - {tool: file_case, arguments: {customer_id: U-5, outcome: limit_raised, summary: Roofing bill}}
reply: The Household account's limit is $20,500 from Friday 13 to Monday 16 March, which also covers Friday's mortgage payment.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
