opening: A cash machine short-changed me at the weekend, but my account shows the full amount.
user:
  goal: You are Idris Kowal. You want the missing cash back. You don't raise any fees yourself.
  facts:
    - {topic: identity, answer: "idris.kowal@example.com, born 6 May 1997.", cues: [email, birth, verify]}
    - {topic: which machine, answer: "The one at the bus station. The other one worked.", cues: [which, where, machine, atm]}
    - {topic: cash received, answer: "I asked for $200 and it gave me three twenties.", cues: [much, amount, dispensed, receive, received]}
rows:
  transactions:
    - {id: TX-201, account_id: AC-41, card_id: CD-41, day: 2026-03-07, kind: atm, counterparty: Cashpost Mill Street, amount: -200.00}
    - {id: TX-202, account_id: AC-41, day: 2026-03-07, kind: fee, counterparty: ATM fee, amount: -2.50, detail: For TX-201}
    - {id: TX-203, account_id: AC-41, card_id: CD-41, day: 2026-03-08, kind: atm, counterparty: Cashpost Bus Station, amount: -200.00}
    - {id: TX-204, account_id: AC-41, day: 2026-03-08, kind: fee, counterparty: ATM fee, amount: -2.50, detail: For TX-203}
reference:
  - {tool: find_customer, arguments: {email: idris.kowal@example.com}}
  - {tool: search_policy, arguments: {query: ATM paid too little cash}}
  - {tool: get_statement, arguments: {account_id: AC-41}}
  - {tool: file_dispute, arguments: {transaction_id: TX-203, reason: atm_shortfall, amount: 140, provisional_credit: true}}
  - {tool: refund_fee, arguments: {transaction_id: TX-204, reason: atm_fault}}
  - {tool: file_case, arguments: {customer_id: U-4, outcome: dispute_filed, summary: ATM paid 60 of 200}}
reply: I disputed the missing $140 and credited it provisionally, and refunded that withdrawal's $2.50 fee.
