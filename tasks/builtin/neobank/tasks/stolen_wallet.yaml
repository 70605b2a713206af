opening: My card is gone and I'm getting alerts for things I didn't buy. Help!
user:
  goal: >-
    You are Amara Lindgren. You want the card stopped, the thief's payments back and a new card fast.
    You accept the delivery fee. Every payment before Sunday's at Kestrel Fuel was yours, and so was that one.
  facts:
    - {topic: identity, answer: "amara.lindgren@example.com, born 14 July 1990.", cues: [email, birth, verify]}
    - {topic: what happened, answer: "My wallet was snatched on Sunday evening, with the plastic card in it.", cues: [happened, lost, stolen]}
    - {topic: payments, answer: "Kestrel Fuel was me. Voltaic Electronics, Northside Liquor and Sneaker Vault were not.", cues: [recognise, recognize, payments, transactions, charges]}
    - {topic: delivery, answer: "Express, please, even if it costs extra.", cues: [delivery, express, standard]}
rows:
  transactions:
    - {id: TX-201, account_id: AC-11, card_id: CD-11, day: 2026-03-08, kind: purchase, counterparty: Kestrel Fuel, amount: -48.30}
    - {id: TX-202, account_id: AC-11, card_id: CD-11, day: 2026-03-08, kind: purchase, counterparty: Northside Liquor, amount: -86.45}
    - {id: TX-203, account_id: AC-11, card_id: CD-11, day: 2026-03-09, kind: purchase, counterparty: Voltaic Electronics, amount: -389.99}
    - {id: TX-204, account_id: AC-11, card_id: CD-11, day: 2026-03-10, kind: purchase, counterparty: Sneaker Vault, amount: -175.00, status: pending}
reference:
  - {tool: find_customer, arguments: {email: amara.lindgren@example.com}}
  - {tool: search_policy, arguments: {query: stolen card}}
  - {tool: list_cards, arguments: {account_id: AC-11}}
  - {tool: get_statement, arguments: {account_id: AC-11}}
  - {tool: cancel_card, arguments: {card_id: CD-11, reason: stolen}}
  - {tool: file_dispute, arguments: {transaction_id: TX-202, reason: unauthorised, amount: 86.45, provisional_credit: true}}
  - {tool: file_dispute, arguments: {transaction_id: TX-203, reason: unauthorised, amount: 389.99, provisional_credit: true}}
  - {tool: order_card, arguments: {account_id: AC-11, delivery: express, fee: 15}}
  - {tool: file_case, arguments: {customer_id: U-1, outcome: card_replaced, summary: Wallet stolen and two payments disputed}}
reply: The card is cancelled and a new one arrives in 2 days, for $15. I disputed two payments and provisionally credited $476.44. The pending one will drop off.
