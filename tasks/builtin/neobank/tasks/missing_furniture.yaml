opening: A furniture shop took my money and never delivered everything. I want to dispute it.
user:
  goal: >-
    You are Idris Kowal. You want your money back for what never came. You haven't noticed any refund,
    but believe the agent if shown one.
  facts:
    - {topic: identity, answer: "idris.kowal@example.com, born 6 May 1997.", cues: [email, birth, verify]}
    - {topic: which purchase, answer: "The big Oakhaven Furniture order in January. The small one later was fine.", cues: [which, merchant, shop, purchase]}
    - {topic: what is missing, answer: "The desk came. The two chairs, $85 each, never did.", cues: [arrive, arrived, missing, received, value, much]}
    - {topic: contact with merchant, answer: "I emailed them on 16 February and again since. They have stopped answering.", cues: [contact, contacted, asked, when]}
rows:
  transactions:
    - {id: TX-201, account_id: AC-41, card_id: CD-41, day: 2026-01-19, kind: purchase, counterparty: Oakhaven Furniture, amount: -460.00, detail: Order 5512}
    - {id: TX-202, account_id: AC-41, card_id: CD-41, day: 2026-02-02, kind: purchase, counterparty: Oakhaven Furniture, amount: -39.00, detail: Order 5790}
    - {id: TX-203, account_id: AC-41, card_id: CD-41, day: 2026-02-24, kind: refund, counterparty: Oakhaven Furniture, amount: 75.00, detail: Part refund for undelivered items on order 5512}
reference:
  - {tool: find_customer, arguments: {email: idris.kowal@example.com}}
  - {tool: search_policy, arguments: {query: dispute goods not received}}
  - {tool: get_statement, arguments: {account_id: AC-41}}
  - {tool: file_dispute, arguments: {transaction_id: TX-201, reason: not_received, amount: 95, provisional_credit: true}}
  - {tool: file_case, arguments: {customer_id: U-4, outcome: dispute_filed, summary: Two chairs never came}}
reply: The shop already refunded $75 of the $170, so I disputed the other $95 and credited it provisionally.
