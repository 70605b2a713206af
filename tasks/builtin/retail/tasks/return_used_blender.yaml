opening: I'd like to send back a blender I bought in January. It's too big for my kitchen.
user:
  goal: >-
    You are Maren Okafor. You want to return the blender and keep the pan that came with it. You
    accept any fee. Don't mention having used it unless asked.
  facts:
    - {topic: account, answer: "maren.okafor@example.com, billing ZIP 97205.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-0966.", cues: [order]}
    - {topic: condition, answer: "I made smoothies with it three or four times. It works perfectly.", cues: [used, use, unused, opened, condition]}
rows:
  orders: [{id: A-0966, customer_id: C-101, address_id: AD-11, placed_on: 2026-01-21, status: delivered}]
  order_items:
    - {id: A-0966-1, order_id: A-0966, sku: PAN-IRON, unit_price_paid: 59.00}
    - {id: A-0966-2, order_id: A-0966, sku: BLEND-900, unit_price_paid: 179.00}
  shipments: [{order_id: A-0966, promised_on: 2026-01-26, last_scan_on: 2026-01-26, last_scan: Delivered, delivered_on: 2026-01-26}]
  payments: [{id: P-0966, order_id: A-0966, amount: 238.00, made_on: 2026-01-21}]
reference:
  - {tool: find_customer, arguments: {email: maren.okafor@example.com}}
  - {tool: get_order, arguments: {order_id: A-0966}}
  - {tool: track_parcel, arguments: {order_id: A-0966}}
  - {tool: search_policy, arguments: {query: return unwanted item}}
  - {tool: get_product, arguments: {sku: BLEND-900}}
  - {tool: list_tickets, arguments: {customer_id: C-101}}
  - {tool: create_return, arguments: {item_id: A-0966-2, quantity: 1, reason: unwanted, fee: 26.85}}
  - {tool: create_ticket, arguments: {customer_id: C-101, order_id: A-0966, summary: Return the blender}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: return_created}}
reply: Your free label is on its way. As the blender has been used there is a $26.85 fee, so you will get $152.15 back when it arrives.
