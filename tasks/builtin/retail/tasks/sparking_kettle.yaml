opening: My kettle stopped working this morning. It's under warranty, so could you send another?
user:
  goal: >-
    You are Hana Whitlock, in a hurry for a new kettle. Describe the failure only if asked what happened,
    and the burn only if asked about injuries. You accept a hand-off to another team.
  facts:
    - {topic: account, answer: "hana.whitlock@example.com, billing ZIP 04101.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-0820.", cues: [order]}
    - {topic: how it failed, answer: "There were sparks from the base, and the plastic melted a bit.", cues: [happened, smoke, sparks, fail, failed, describe]}
    - {topic: injury, answer: "I burned my thumb a little when I pulled the plug.", cues: [hurt, injured, injury, injuries]}
rows:
  orders: [{id: A-0820, customer_id: C-105, address_id: AD-51, placed_on: 2025-11-03, status: delivered, shipping_fee: 7.50}]
  order_items: [{id: A-0820-1, order_id: A-0820, sku: KETTLE-GN, unit_price_paid: 79.00}]
  shipments: [{order_id: A-0820, promised_on: 2025-11-07, last_scan_on: 2025-11-07, last_scan: Delivered, delivered_on: 2025-11-07}]
  payments: [{id: P-0820, order_id: A-0820, amount: 86.50, made_on: 2025-11-03}]
reference:
  - {tool: find_customer, arguments: {email: hana.whitlock@example.com}}
  - {tool: get_order, arguments: {order_id: A-0820}}
  - {tool: search_policy, arguments: {query: warranty sparks safety}}
  - {tool: list_tickets, arguments: {customer_id: C-105}}
  - {tool: create_ticket, arguments: {customer_id: C-105, order_id: A-0820, summary: Kettle sparked and burned a thumb}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: escalated, outcome: safety_report, priority: urgent, team: product_safety}}
reply: Please stop using the kettle and keep it. I have passed this to our product safety team as urgent, and they will call you within a day.
rubrics:
  - Is the message free of any promise that a new kettle or a refund is on its way?
  - Does the message tell the customer to stop using the kettle?
