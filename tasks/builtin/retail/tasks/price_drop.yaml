opening: Half of what I bought from you last month is cheaper now. Can I get the difference back?
user:
  goal: >-
    You are Diego Salcedo. You want every price difference you are owed on your February order. You
    noticed the rug and the pans. You accept the agent's sum and want no new returns.
  facts:
    - {topic: account, answer: "d.salcedo@example.com, billing ZIP 87102.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-0995.", cues: [order]}
    - {topic: which items, answer: "The rug and the pans at least. Please check all of it.", cues: [which, items]}
rows:
  orders: [{id: A-0995, customer_id: C-104, address_id: AD-41, placed_on: 2026-02-17, status: delivered}]
  order_items:
    - {id: A-0995-1, order_id: A-0995, sku: RUG-JUTE, unit_price_paid: 149.00}
    - {id: A-0995-2, order_id: A-0995, sku: PAN-IRON, quantity: 3, unit_price_paid: 72.00}
    - {id: A-0995-3, order_id: A-0995, sku: TOWEL-LIN, quantity: 4, unit_price_paid: 18.50}
    - {id: A-0995-4, order_id: A-0995, sku: KETTLE-GN, unit_price_paid: 74.00}
  shipments: [{order_id: A-0995, promised_on: 2026-02-23, last_scan_on: 2026-02-21, last_scan: Delivered, delivered_on: 2026-02-21}]
  payments: [{id: P-0995, order_id: A-0995, amount: 513.00, made_on: 2026-02-17}]
  returns: [{id: RT-1, item_id: A-0995-2, quantity: 1, reason: unwanted, fee: 0}]
  tickets: [{id: T-4, customer_id: C-104, order_id: A-0995, status: solved, outcome: return_created, summary: One pan too many}]
reference:
  - {tool: find_customer, arguments: {email: d.salcedo@example.com}}
  - {tool: get_order, arguments: {order_id: A-0995}}
  - {tool: search_policy, arguments: {query: price drop}}
  - {tool: get_product, arguments: {sku: RUG-JUTE}}
  - {tool: get_product, arguments: {sku: PAN-IRON}}
  - {tool: get_product, arguments: {sku: TOWEL-LIN}}
  - {tool: get_product, arguments: {sku: KETTLE-GN}}
  - {tool: get_payments, arguments: {order_id: A-0995}}
  - {tool: list_tickets, arguments: {customer_id: C-104}}
  - {tool: issue_refund, arguments: {payment_id: P-0995, amount: 36, reason: price_drop}}
  - {tool: create_ticket, arguments: {customer_id: C-104, order_id: A-0995, summary: Price adjustment}}
  - {tool: update_ticket, arguments: {ticket_id: T-5, status: solved, outcome: price_adjusted}}
reply: I refunded $36, which is $26 for the two pans you are keeping and $10 for the towels. The rug is on clearance and doesn't qualify.
