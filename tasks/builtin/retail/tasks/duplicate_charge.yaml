opening: My card statement shows $143.50 from you three times. I placed one order!
user:
  goal: You are Tobias Lindqvist. You want back whatever was taken in error, and you are keeping the order.
  facts:
    - {topic: account, answer: "tobias.l@example.com, billing ZIP 55408.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-1049.", cues: [order]}
    - {topic: bank dispute, answer: "No, I haven't been to my bank.", cues: [bank, dispute, disputed, chargeback]}
rows:
  orders: [{id: A-1049, customer_id: C-102, address_id: AD-21, placed_on: 2026-03-05, status: shipped, shipping_fee: 7.50}]
  order_items: [{id: A-1049-1, order_id: A-1049, sku: THROW-WOOL, quantity: 2, unit_price_paid: 68.00}]
  shipments: [{order_id: A-1049, promised_on: 2026-03-12, last_scan_on: 2026-03-09, last_scan: Left the sorting hub}]
  payments:
    - {id: P-1047, order_id: A-1049, amount: 143.50, made_on: 2026-03-07}
    - {id: P-1048, order_id: A-1049, amount: 143.50, made_on: 2026-03-05, status: authorised}
    - {id: P-1049, order_id: A-1049, amount: 143.50, made_on: 2026-03-05}
reference:
  - {tool: find_customer, arguments: {email: tobias.l@example.com}}
  - {tool: get_order, arguments: {order_id: A-1049}}
  - {tool: get_payments, arguments: {order_id: A-1049}}
  - {tool: search_policy, arguments: {query: charged twice}}
  - {tool: list_tickets, arguments: {customer_id: C-102}}
  - {tool: issue_refund, arguments: {payment_id: P-1047, amount: 143.50, reason: duplicate_charge}}
  - {tool: create_ticket, arguments: {customer_id: C-102, order_id: A-1049, summary: Charged twice}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: charge_refunded}}
reply: One charge was a duplicate, and I have refunded its $143.50. Another is only a hold, which your bank drops within 7 days.
