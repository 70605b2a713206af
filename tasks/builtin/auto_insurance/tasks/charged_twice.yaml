opening: I think you've charged me twice, maybe in January and again in February. I want my money back.
user:
  goal: >-
    You are Dana Okafor. You want any double payment refunded, not kept as credit. You accept the
    agent's reading of the records, and a cap on any repayment. You mention the bank fee only if asked.
  facts:
    - {topic: identity, answer: "Dana Okafor, born 19 July 1975, policy PA-31862.", cues: [policy number, name, birth, verify]}
    - {topic: the payments, answer: "I paid February's bill on the website, forgetting about autopay. I'm less sure about January.", cues: [which payment, which charge, january, february, website]}
    - {topic: bank fee, answer: "Yes, February's autopay overdrew that account and the bank charged me $38.", cues: [overdraft, overdrawn, bank, fee, fees]}
rows:
  payments:
    - {id: PY-510, policy_id: PA-31862, invoice_id: IV-404, card_id: CD-303, amount: 184, paid_on: 2026-02-21, channel: web, status: settled}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-31862}}
  - {tool: search_policy, arguments: {query: charged twice}}
  - {tool: get_billing, arguments: {policy_id: PA-31862}}
  - {tool: issue_refund, arguments: {payment_id: PY-505, amount: 184, reason: duplicate_payment}}
  - {tool: issue_refund, arguments: {payment_id: PY-505, amount: 35, reason: bank_fee}}
reply: >-
  February was paid twice, so I refunded the $184 autopay payment and $35 toward your bank fee, the
  most we repay. Both reach the card ending 9026 within five working days. January's first attempt
  failed, so that month was paid only once.
