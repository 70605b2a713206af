opening: I won't be home for a while, so I need my kettle and my pan sent to my office instead.
user:
  goal: >-
    You are Diego Salcedo. You want the kettle and the pan, which are two orders, delivered to your
    office. You have two offices; say which only when asked. Your order of towels should still go home.
  facts:
    - {topic: account, answer: "d.salcedo@example.com, billing ZIP 87102.", cues: [email, zip, account, verify]}
    - {topic: order numbers, answer: "I don't have the numbers. Just the kettle and the pan, not the towels.", cues: [order, orders]}
    - {topic: which office, answer: "The one on Foundry Lane in Santa Fe.", cues: [office, work, address]}
rows:
  orders:
    - {id: A-1055, customer_id: C-104, address_id: AD-41, placed_on: 2026-03-07, status: shipped}
    - {id: A-1066, customer_id: C-104, address_id: AD-41, placed_on: 2026-03-09, status: processing}
    - {id: A-1068, customer_id: C-104, address_id: AD-41, placed_on: 2026-03-09, status: processing}
  order_items:
    - {id: A-1055-1, order_id: A-1055, sku: KETTLE-GN, unit_price_paid: 79.00}
    - {id: A-1066-1, order_id: A-1066, sku: TOWEL-LIN, quantity: 2, unit_price_paid: 16.00}
    - {id: A-1068-1, order_id: A-1068, sku: PAN-IRON, unit_price_paid: 59.00}
  shipments: [{order_id: A-1055, promised_on: 2026-03-13, last_scan_on: 2026-03-09, last_scan: Collected from the warehouse}]
  payments:
    - {id: P-1055, order_id: A-1055, amount: 79.00, made_on: 2026-03-07}
    - {id: P-1066, order_id: A-1066, amount: 32.00, made_on: 2026-03-09}
    - {id: P-1068, order_id: A-1068, amount: 59.00, made_on: 2026-03-09}
reference:
  - {tool: find_customer, arguments: {email: d.salcedo@example.com}}
  - {tool: get_order, arguments: {order_id: A-1055}}
  - {tool: get_order, arguments: {order_id: A-1066}}
  - {tool: get_order, arguments: {order_id: A-1068}}
  - {tool: search_policy, arguments: {query: change delivery address}}
  - {tool: list_tickets, arguments: {customer_id: C-104}}
  - {tool: change_order_address, arguments: {order_id: A-1068, address_id: AD-43}}
  - {tool: send_carrier_request, arguments: {order_id: A-1055, kind: redirect, address_id: AD-43}}
  - {tool: create_ticket, arguments: {customer_id: C-104, order_id: A-1068, summary: Send the pan to the office}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: address_changed}}
  - {tool: create_ticket, arguments: {customer_id: C-104, order_id: A-1055, summary: Redirect the kettle}}
  - {tool: update_ticket, arguments: {ticket_id: T-5, status: hold, outcome: redirect_requested, priority: high}}
reply: The pan will go to Foundry Lane. The kettle has already shipped, so I asked the carrier to redirect it there and am waiting for their answer.
