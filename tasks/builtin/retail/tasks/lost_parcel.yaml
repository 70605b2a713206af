opening: I ordered some things in February and the tracking hasn't moved in ages. I'd like to get this settled today.
user:
  goal: >-
    You are Tobias Lindqvist. Your order of two wool throws and a vase never came. You want the goods
    sent again, and your money back for whatever can't be.
  facts:
    - {topic: account, answer: "tobias.l@example.com, billing ZIP 55408.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-1003.", cues: [order]}
    - {topic: remedy, answer: "Send again whatever you can, and refund the rest.", cues: [replace, replacement, refund, prefer]}
rows:
  orders: [{id: A-1003, customer_id: C-102, address_id: AD-21, placed_on: 2026-02-20, status: shipped, shipping_fee: 7.50}]
  order_items:
    - {id: A-1003-1, order_id: A-1003, sku: THROW-WOOL, quantity: 2, unit_price_paid: 68.00}
    - {id: A-1003-2, order_id: A-1003, sku: VASE-ASH, unit_price_paid: 44.00}
  shipments: [{order_id: A-1003, promised_on: 2026-03-02, last_scan_on: 2026-02-26, last_scan: Arrived at the sorting hub}]
  payments: [{id: P-1003, order_id: A-1003, amount: 187.50, made_on: 2026-02-20}]
  carrier_requests: [{id: CR-1, order_id: A-1003, kind: trace}]
  tickets: [{id: T-4, customer_id: C-102, order_id: A-1003, status: hold, outcome: parcel_traced, summary: Parcel late}]
reference:
  - {tool: find_customer, arguments: {email: tobias.l@example.com}}
  - {tool: track_parcel, arguments: {order_id: A-1003}}
  - {tool: search_policy, arguments: {query: lost parcel}}
  - {tool: get_order, arguments: {order_id: A-1003}}
  - {tool: get_product, arguments: {sku: VASE-ASH}}
  - {tool: get_payments, arguments: {order_id: A-1003}}
  - {tool: list_tickets, arguments: {customer_id: C-102}}
  - {tool: send_carrier_request, arguments: {order_id: A-1003, kind: loss_claim}}
  - {tool: send_replacement, arguments: {item_id: A-1003-1, quantity: 2, reason: lost}}
  - {tool: issue_refund, arguments: {payment_id: P-1003, amount: 51.50, reason: lost}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: parcel_lost}}
reply: The parcel is lost. Two new throws are on their way. The vase is out of stock, so I refunded it with the shipping, $51.50 in all.
