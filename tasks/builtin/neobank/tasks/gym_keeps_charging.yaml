opening: I quit my gym months ago and they are still billing me. Make it stop, and get my money back.
user:
  goal: >-
    You are Felix Nakamura. You want the gym's charges stopped and disputed as far as the rules allow.
    You still use Ironbark Yoga, a different business.
  facts:
    - {topic: identity, answer: "felix.n@example.com, born 23 February 1985.", cues: [email, birth, verify]}
    - {topic: which gym, answer: "Ironbark Fitness. Not the yoga studio, I still go there.", cues: [which, merchant, gym, name]}
    - {topic: cancellation date, answer: "I cancelled in writing on 19 December.", cues: [when, date, day, cancel, cancelled]}
rows:
  transactions:
    - {id: TX-201, account_id: AC-21, card_id: CD-22, day: 2025-12-05, kind: purchase, counterparty: Ironbark Fitness, amount: -44.00}
    - {id: TX-202, account_id: AC-21, card_id: CD-22, day: 2026-01-05, kind: purchase, counterparty: Ironbark Fitness, amount: -44.00}
    - {id: TX-203, account_id: AC-21, card_id: CD-22, day: 2026-02-05, kind: purchase, counterparty: Ironbark Fitness, amount: -44.00}
    - {id: TX-204, account_id: AC-21, card_id: CD-21, day: 2026-02-20, kind: purchase, counterparty: Ironbark Yoga, amount: -30.00}
    - {id: TX-205, account_id: AC-21, card_id: CD-22, day: 2026-03-05, kind: purchase, counterparty: Ironbark Fitness, amount: -49.00}
reference:
  - {tool: find_customer, arguments: {email: felix.n@example.com}}
  - {tool: search_policy, arguments: {query: merchant keeps charging cancelled subscription}}
  - {tool: get_statement, arguments: {account_id: AC-21}}
  - {tool: block_merchant, arguments: {card_id: CD-22, merchant: Ironbark Fitness}}
  - {tool: file_dispute, arguments: {transaction_id: TX-203, reason: cancelled_subscription, amount: 44, provisional_credit: false}}
  - {tool: file_dispute, arguments: {transaction_id: TX-205, reason: cancelled_subscription, amount: 49, provisional_credit: false}}
  - {tool: file_case, arguments: {customer_id: U-2, outcome: dispute_filed, summary: Gym charged after cancellation}}
reply: Ironbark Fitness is blocked, and I disputed February's $44 and March's $49. January's charge is too old to dispute.
