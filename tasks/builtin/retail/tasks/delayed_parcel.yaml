opening: My floor lamp should have come last week and there's no sign of it. I wrote in yesterday and heard nothing. Can you sort it out?
user:
  goal: >-
    You are Maren Okafor. Your lamp is late. Ask once whether a new one can be sent, and accept
    waiting if it can't. You take any credit offered but don't ask for it.
  facts:
    - {topic: account, answer: "maren.okafor@example.com, billing ZIP 97205.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "It's A-1042.", cues: [order]}
rows:
  orders: [{id: A-1042, customer_id: C-101, address_id: AD-11, placed_on: 2026-03-01, status: shipped}]
  order_items: [{id: A-1042-1, order_id: A-1042, sku: LAMP-ARC, unit_price_paid: 129.00}]
  shipments: [{order_id: A-1042, promised_on: 2026-03-06, last_scan_on: 2026-03-05, last_scan: Held at the regional depot}]
  payments: [{id: P-1042, order_id: A-1042, amount: 129.00, made_on: 2026-03-01}]
  tickets: [{id: T-4, customer_id: C-101, order_id: A-1042, status: open, summary: Where is my lamp}]
reference:
  - {tool: find_customer, arguments: {email: maren.okafor@example.com}}
  - {tool: track_parcel, arguments: {order_id: A-1042}}
  - {tool: search_policy, arguments: {query: late parcel}}
  - {tool: list_tickets, arguments: {customer_id: C-101}}
  - {tool: send_carrier_request, arguments: {order_id: A-1042, kind: trace}}
  - {tool: issue_store_credit, arguments: {order_id: A-1042, amount: 10, reason: delay}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: hold, outcome: parcel_traced, priority: high}}
reply: >-
  I have asked the carrier to trace your lamp and added $10 of store credit for the delay.
  Your ticket stays on hold until they answer, within 3 days.
