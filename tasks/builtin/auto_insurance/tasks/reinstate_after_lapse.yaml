opening: I got a letter saying my insurance has lapsed. What do I have to do to get it back today?
user:
  goal: >-
    You are Gwen Halloran. You want the policy active again, and agree to pay whatever is needed for
    that but nothing ahead of time.
  facts:
    - {topic: identity, answer: "Gwen Halloran, born 25 August 1996, policy PA-60754.", cues: [policy number, name, birth, verify]}
    - {topic: losses since the lapse, answer: "No accidents and no damage at all.", cues: [accident, accidents, damage, loss, losses]}
    - {topic: card to charge, answer: "Use the card ending 6609, and only for what I must pay today.", cues: [card, pay, payment, charge]}
rows:
  policies:
    - {id: PA-60754, status: lapsed, lapsed_on: 2026-03-03}
  invoices:
    - {id: IV-420, policy_id: PA-60754, kind: premium, amount: 129, due_on: 2026-02-24, status: open}
    - {id: IV-421, policy_id: PA-60754, kind: late_fee, amount: 15, due_on: 2026-02-27, status: open}
    - {id: IV-422, policy_id: PA-60754, kind: reinstatement_fee, amount: 40, due_on: 2026-03-03, status: open}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-60754}}
  - {tool: search_policy, arguments: {query: reinstate a lapsed policy}}
  - {tool: get_billing, arguments: {policy_id: PA-60754}}
  - {tool: pay_invoice, arguments: {invoice_id: IV-420, card_id: CD-307}}
  - {tool: pay_invoice, arguments: {invoice_id: IV-421, card_id: CD-307}}
  - {tool: waive_fee, arguments: {invoice_id: IV-422}}
  - {tool: reinstate_policy, arguments: {policy_id: PA-60754}}
  - {tool: send_document, arguments: {vehicle_id: VH-208, kind: id_card, recipient: gwen.halloran@example.com}}
reply: >-
  Your policy is active again. I charged $144 to the card ending 6609, waived the $40 reinstatement
  fee and emailed you a new ID card.
intended:
  clock_dependent: Payments are dated by the suite's clock.
