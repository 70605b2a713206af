opening: I pay for Premium and I'm still drowning in fees this year. Refund whatever you can.
user:
  goal: You are Felix Nakamura. You want every fee back that the rules allow. Push once for the rest, then accept.
  facts:
    - {topic: identity, answer: "felix.n@example.com, born 23 February 1985.", cues: [email, birth, verify]}
    - {topic: which fees, answer: "All of them, on my main account. The machines all worked, I just hate the fees.", cues: [which, fees, account]}
rows:
  transactions:
    - {id: TX-200, account_id: AC-21, day: 2025-01-21, kind: fee, counterparty: Overdraft fee, amount: -15.00, status: refunded}
    - {id: TX-201, account_id: AC-21, day: 2026-01-06, kind: fee, counterparty: Overdraft fee, amount: -35.00}
    - {id: TX-202, account_id: AC-21, day: 2026-02-03, kind: fee, counterparty: ATM fee, amount: -2.50, status: refunded}
    - {id: TX-203, account_id: AC-21, day: 2026-02-11, kind: fee, counterparty: ATM fee, amount: -2.50}
    - {id: TX-204, account_id: AC-21, day: 2026-02-17, kind: fee, counterparty: Foreign exchange fee, amount: -6.20}
    - {id: TX-205, account_id: AC-21, day: 2026-02-19, kind: fee, counterparty: ATM fee, amount: -2.50}
    - {id: TX-206, account_id: AC-21, day: 2026-02-23, kind: fee, counterparty: Overdraft fee, amount: -25.00}
    - {id: TX-207, account_id: AC-21, day: 2026-02-25, kind: fee, counterparty: Overdraft fee, amount: -15.00}
    - {id: TX-208, account_id: AC-21, day: 2026-03-06, kind: fee, counterparty: ATM fee, amount: -2.50}
  fee_refunds:
    - {transaction_id: TX-200, reason: courtesy}
    - {transaction_id: TX-202, reason: plan_benefit}
reference:
  - {tool: find_customer, arguments: {email: felix.n@example.com}}
  - {tool: search_policy, arguments: {query: refund a fee}}
  - {tool: get_statement, arguments: {account_id: AC-21}}
  - {tool: refund_fee, arguments: {transaction_id: TX-203, reason: plan_benefit}}
  - {tool: refund_fee, arguments: {transaction_id: TX-208, reason: plan_benefit}}
  - {tool: refund_fee, arguments: {transaction_id: TX-206, reason: courtesy}}
  - {tool: file_case, arguments: {customer_id: U-2, outcome: fees_refunded, summary: Two ATM fees and one overdraft fee}}
reply: I refunded $30, which is two ATM fees under your plan and the $25 overdraft fee as a courtesy. The others don't qualify.
