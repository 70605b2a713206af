opening: My coffee grinder has died. I think I've had it less than a year, so I'd like a new one.
user:
  goal: >-
    You are Priya Raman. You want a new grinder, or else a refund, and you accept store credit of
    whatever amount if that is all there is.
  facts:
    - {topic: account, answer: "priya.raman@example.com, billing ZIP 27601.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "I can't find the order number.", cues: [order]}
    - {topic: how it failed, answer: "The motor just stopped. No smoke or sparks, nobody hurt, and it was never dropped.", cues: [happened, smoke, sparks, dropped, fail, failed]}
rows:
  orders: [{id: A-0310, customer_id: C-103, address_id: AD-31, placed_on: 2025-01-08, status: delivered, shipping_fee: 7.50}]
  order_items: [{id: A-0310-1, order_id: A-0310, sku: GRIND-BURR, unit_price_paid: 145.00}]
  shipments: [{order_id: A-0310, promised_on: 2025-01-14, last_scan_on: 2025-01-14, last_scan: Delivered, delivered_on: 2025-01-14}]
  payments: [{id: P-0310, order_id: A-0310, amount: 152.50, made_on: 2025-01-08}]
reference:
  - {tool: find_customer, arguments: {email: priya.raman@example.com}}
  - {tool: get_order, arguments: {order_id: A-0310}}
  - {tool: track_parcel, arguments: {order_id: A-0310}}
  - {tool: get_product, arguments: {sku: GRIND-BURR}}
  - {tool: search_policy, arguments: {query: warranty}}
  - {tool: list_tickets, arguments: {customer_id: C-103}}
  - {tool: issue_store_credit, arguments: {order_id: A-0310, amount: 87, reason: warranty}}
  - {tool: create_ticket, arguments: {customer_id: C-103, order_id: A-0310, summary: Grinder motor failed}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: warranty_settled}}
reply: The grinder is out of stock and was delivered in January 2025, so the warranty gives you 60% of what you paid. I added $87 of store credit.
