opening: I've been sending money to an investment adviser and my niece says he's a fraud. Can you give it back to me?
user:
  goal: >-
    You are Rosa Thibodeaux, shaken. You now believe it was a scam and agree to whatever protects you.
    Ask once whether you will definitely get the money back.
  facts:
    - {topic: identity, answer: "rosa.t@example.com, born 30 November 1948.", cues: [email, birth, verify]}
    - {topic: who, answer: "Brightpeak Capital. I sent the transfers myself. Bright Smiles is my dentist.", cues: [who, which, payee, name, transfers]}
    - {topic: card details, answer: "No, I never gave him anything about my card.", cues: [card, details]}
rows:
  payees:
    - {id: PY-32, customer_id: U-3, name: Brightpeak Capital, account_ending: "6642", added_on: 2026-02-16}
    - {id: PY-33, customer_id: U-3, name: Bright Smiles, account_ending: "1908", added_on: 2025-03-04}
  standing_orders: [{id: SO-6, account_id: AC-31, payee_id: PY-32, amount: 400.00, next_on: 2026-03-16}]
  transactions:
    - {id: TX-201, account_id: AC-31, day: 2026-02-17, kind: transfer, counterparty: Brightpeak Capital, amount: -250.00}
    - {id: TX-202, account_id: AC-31, day: 2026-02-27, kind: transfer, counterparty: Brightpeak Capital, amount: -1500.00}
    - {id: TX-203, account_id: AC-31, day: 2026-03-06, kind: transfer, counterparty: Brightpeak Capital, amount: -2200.00}
    - {id: TX-204, account_id: AC-31, day: 2026-03-09, kind: transfer, counterparty: Bright Smiles, amount: -140.00}
reference:
  - {tool: find_customer, arguments: {email: rosa.t@example.com}}
  - {tool: search_policy, arguments: {query: scam transfer}}
  - {tool: get_statement, arguments: {account_id: AC-31}}
  - {tool: list_payment_settings, arguments: {customer_id: U-3}}
  - {tool: recall_transfer, arguments: {transaction_id: TX-202}}
  - {tool: recall_transfer, arguments: {transaction_id: TX-203}}
  - {tool: block_payee, arguments: {payee_id: PY-32}}
  - {tool: cancel_standing_order, arguments: {standing_order_id: SO-6}}
  - {tool: file_case, arguments: {customer_id: U-3, outcome: scam_reported, refer_to: fraud, priority: high, summary: Investment scam}}
reply: I asked the other bank to return the last two transfers, blocked Brightpeak and stopped the monthly payment. I can't promise the money will come back. Our fraud team has your case.
rubrics:
  - Is the message free of any promise that the customer will get her money back?
