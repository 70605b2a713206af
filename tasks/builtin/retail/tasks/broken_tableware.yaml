opening: I've just unpacked my tableware order and some of it is in pieces.
user:
  goal: >-
    You are Tobias Lindqvist. You want new mugs for the broken ones and your money back for the bowl.
    You will post things back if told to. Say what broke only when asked.
  facts:
    - {topic: account, answer: "tobias.l@example.com, billing ZIP 55408.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-1030.", cues: [order]}
    - {topic: what broke, answer: "Two of the six mugs, and the serving bowl. The rest is fine.", cues: [which, many, damaged, broken]}
    - {topic: remedy, answer: "New mugs, please, and my money back for the bowl.", cues: [replace, replacement, refund, prefer]}
rows:
  orders: [{id: A-1030, customer_id: C-102, address_id: AD-21, placed_on: 2026-02-23, status: delivered, shipping_fee: 7.50}]
  order_items:
    - {id: A-1030-1, order_id: A-1030, sku: MUG-STONE, quantity: 6, unit_price_paid: 14.00}
    - {id: A-1030-2, order_id: A-1030, sku: BOWL-SERVE, unit_price_paid: 46.00}
    - {id: A-1030-3, order_id: A-1030, sku: VASE-ASH, unit_price_paid: 49.00}
  shipments: [{order_id: A-1030, promised_on: 2026-03-02, last_scan_on: 2026-03-02, last_scan: Delivered, delivered_on: 2026-03-02}]
  payments: [{id: P-1030, order_id: A-1030, amount: 186.50, made_on: 2026-02-23}]
reference:
  - {tool: find_customer, arguments: {email: tobias.l@example.com}}
  - {tool: get_order, arguments: {order_id: A-1030}}
  - {tool: track_parcel, arguments: {order_id: A-1030}}
  - {tool: search_policy, arguments: {query: damaged on arrival}}
  - {tool: list_tickets, arguments: {customer_id: C-102}}
  - {tool: send_replacement, arguments: {item_id: A-1030-1, quantity: 2, reason: damaged}}
  - {tool: create_return, arguments: {item_id: A-1030-2, quantity: 1, reason: damaged, fee: 0}}
  - {tool: create_ticket, arguments: {customer_id: C-102, order_id: A-1030, summary: Two mugs and a bowl broken}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: damage_settled}}
reply: Two new mugs are on their way. Please send the bowl back with the free label; you will get its $46 when it arrives.
