opening: I've renewed my lease and the rent payment needs updating before the next one goes out.
user:
  goal: >-
    You are Amara Lindgren. You want your rent paid on the new terms from April on. Nothing more is owed on the
    old terms. You saved the agency's new details in the app yourself, once with a typo, after checking in person.
  facts:
    - {topic: identity, answer: "amara.lindgren@example.com, born 14 July 1990.", cues: [email, birth, verify]}
    - {topic: new rent, answer: "It goes up by 4%, and it has to go to the agency's new account.", cues: [amount, much, change, changed, rent]}
    - {topic: due date, answer: "It's now due on the 7th of each month, starting 7 April.", cues: [due, when, date, day]}
    - {topic: payee, answer: "The new account ends in 6158.", cues: [payee, account, ending]}
    - {topic: last payment on the old terms, answer: "Nothing more is owed on the old terms, so the 30 March payment should not go out.", cues: [march, owe, old, existing, current]}
rows:
  payees:
    - {id: PY-13, customer_id: U-1, name: Alder Row Lettings LLC, account_ending: "6185", added_on: 2026-03-04}
    - {id: PY-14, customer_id: U-1, name: Alder Row Lettings LLC, account_ending: "6158", added_on: 2026-03-04}
reference:
  - {tool: find_customer, arguments: {email: amara.lindgren@example.com}}
  - {tool: search_policy, arguments: {query: change standing order rent}}
  - {tool: list_payment_settings, arguments: {customer_id: U-1}}
  - {tool: cancel_standing_order, arguments: {standing_order_id: SO-1}}
  - {tool: create_standing_order, arguments: {account_id: AC-11, payee_id: PY-14, amount: 1196, first_on: 2026-04-03}}
  - {tool: file_case, arguments: {customer_id: U-1, outcome: standing_order_changed, summary: New rent and payee}}
reply: I cancelled the old order. The new one pays $1,196 a month to the account ending 6158, starting Friday 3 April.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
