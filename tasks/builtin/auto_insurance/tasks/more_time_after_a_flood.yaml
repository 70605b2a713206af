opening: Money is tight and I can't pay the bill that was due last week. Can I have more time?
user:
  goal: >-
    You are Tomasz Reilly. You would like until 20 April, and otherwise take the latest date allowed.
    You cannot pay anything today. You do not ask about fees.
  facts:
    - {topic: identity, answer: "Tomasz Reilly, born 27 January 1990, policy PA-44903.", cues: [policy number, name, birth, verify]}
    - {topic: date wanted, answer: "20 April if you can. If not, the latest date you can give me.", cues: [when, what date, which date, due date, how long, how much, until, latest, extend]}
    - {topic: reason, answer: "The shop where I work has been shut since the flood.", cues: [why, reason, disaster, affected]}
rows:
  invoices:
    - {id: IV-410, policy_id: PA-44903, kind: late_fee, amount: 15, due_on: 2026-02-08, status: open}
    - {id: IV-411, policy_id: PA-44903, kind: premium, amount: 142, due_on: 2026-03-05, status: open}
    - {id: IV-412, policy_id: PA-44903, kind: late_fee, amount: 15, due_on: 2026-03-08, status: open}
    - {id: IV-413, policy_id: PA-44903, kind: premium, amount: 142, due_on: 2026-04-05, status: open}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-44903}}
  - {tool: search_policy, arguments: {query: payment extension}}
  - {tool: get_billing, arguments: {policy_id: PA-44903}}
  - {tool: list_area_notices, arguments: {postal_code: "37040"}}
  - {tool: extend_due_date, arguments: {invoice_id: IV-411, due_on: "2026-04-04"}}
  - {tool: waive_fee, arguments: {invoice_id: IV-412}}
reply: >-
  Under disaster relief, your $142 bill is now due on 4 April, the latest date allowed. I waived the
  March late fee. February's $15 fee and the 5 April bill are unchanged.
intended:
  clock_dependent: An extension is checked against, and dated by, the suite's clock.
