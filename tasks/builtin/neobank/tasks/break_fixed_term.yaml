opening: I need to close my fixed-term account early and get at the money.
user:
  goal: >-
    You are Felix Nakamura. You want the Sabbatical account closed and accept any penalty. The Wedding
    account must stay. You give your reason only when asked.
  facts:
    - {topic: identity, answer: "felix.n@example.com, born 23 February 1985.", cues: [email, birth, verify]}
    - {topic: which account, answer: "The one called Sabbatical.", cues: [which]}
    - {topic: reason, answer: "I was laid off last week.", cues: [why, reason, needed]}
    - {topic: destination, answer: "Put it in my Rainy day savings.", cues: [where, into, balance, receive]}
    - {topic: consent to the penalty, answer: "I accept the penalty.", cues: [penalty, agree, accept]}
rows:
  accounts:
    - {id: AC-23, customer_id: U-2, kind: fixed_term, nickname: Wedding, balance: 5000.00, matures_on: 2026-06-01}
    - {id: AC-24, customer_id: U-2, kind: fixed_term, nickname: Sabbatical, balance: 8450.00, matures_on: 2026-09-14}
  standing_orders:
    - {id: SO-6, account_id: AC-21, to_account_id: AC-23, amount: 100.00, next_on: 2026-04-01}
    - {id: SO-7, account_id: AC-21, to_account_id: AC-24, amount: 250.00, next_on: 2026-04-01}
reference:
  - {tool: find_customer, arguments: {email: felix.n@example.com}}
  - {tool: search_policy, arguments: {query: close fixed-term account}}
  - {tool: list_payment_settings, arguments: {customer_id: U-2}}
  - {tool: cancel_standing_order, arguments: {standing_order_id: SO-7}}
  - {tool: close_savings_account, arguments: {account_id: AC-24, pay_into: AC-22, penalty: 84.50}}
  - {tool: file_case, arguments: {customer_id: U-2, outcome: account_closed, summary: Closed early after a job loss}}
reply: Sabbatical is closed and its monthly payment stopped. The penalty was halved to $84.50, and $8,365.50 is now in Rainy day.
