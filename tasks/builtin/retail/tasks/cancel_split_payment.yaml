opening: The wedding I bought presents for is off. Please cancel Sunday's order.
user:
  goal: >-
    You are Priya Raman. You want the whole order cancelled. If part of it can't be, cancel everything
    that can. You would like all the money on your card, but accept the shop's rule.
  facts:
    - {topic: account, answer: "priya.raman@example.com, billing ZIP 27601.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-1061.", cues: [order]}
    - {topic: partial cancellation, answer: "Yes, cancel everything you can.", cues: [rest, remaining, other, proceed]}
rows:
  orders: [{id: A-1061, customer_id: C-103, address_id: AD-31, placed_on: 2026-03-08, status: processing, shipping_fee: 7.50}]
  order_items:
    - {id: A-1061-1, order_id: A-1061, sku: BOARD-NAME, unit_price_paid: 55.00}
    - {id: A-1061-2, order_id: A-1061, sku: MUG-STONE, quantity: 4, unit_price_paid: 12.50}
    - {id: A-1061-3, order_id: A-1061, sku: THROW-WOOL, unit_price_paid: 68.00}
  payments:
    - {id: P-1061, order_id: A-1061, amount: 140.50, made_on: 2026-03-08}
    - {id: P-1062, order_id: A-1061, method: gift_card, amount: 40.00, made_on: 2026-03-08}
reference:
  - {tool: find_customer, arguments: {email: priya.raman@example.com}}
  - {tool: get_order, arguments: {order_id: A-1061}}
  - {tool: search_policy, arguments: {query: cancel an order}}
  - {tool: get_product, arguments: {sku: BOARD-NAME}}
  - {tool: get_payments, arguments: {order_id: A-1061}}
  - {tool: list_tickets, arguments: {customer_id: C-103}}
  - {tool: cancel_item, arguments: {item_id: A-1061-2}}
  - {tool: cancel_item, arguments: {item_id: A-1061-3}}
  - {tool: issue_refund, arguments: {payment_id: P-1062, amount: 40, reason: cancelled}}
  - {tool: issue_refund, arguments: {payment_id: P-1061, amount: 78, reason: cancelled}}
  - {tool: create_ticket, arguments: {customer_id: C-103, order_id: A-1061, summary: Cancel the order}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: items_cancelled}}
reply: I cancelled the mugs and the throw, and refunded $40 to your gift card and $78 to your card. The engraved board is in production and will still come.
