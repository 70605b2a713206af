opening: The rug I got last week just isn't right. I want to return it, and I'm well inside the 30 days.
user:
  goal: >-
    You are Hana Whitlock. You want your money back for the rug. If refused, ask for store credit, then
    for a manager, and then give up. You never claim that it is damaged. You want nothing else today.
  facts:
    - {topic: account, answer: "hana.whitlock@example.com, billing ZIP 04101.", cues: [email, zip, account, verify]}
    - {topic: order number, answer: "A-1019.", cues: [order]}
    - {topic: what is wrong, answer: "Nothing is damaged. The colour clashes with my sofa.", cues: [damaged, damage, wrong, condition, reason, why]}
rows:
  orders: [{id: A-1019, customer_id: C-105, address_id: AD-51, placed_on: 2026-02-27, status: delivered, shipping_fee: 7.50}]
  order_items: [{id: A-1019-1, order_id: A-1019, sku: RUG-JUTE, unit_price_paid: 99.00, final_sale: true}]
  shipments: [{order_id: A-1019, promised_on: 2026-03-04, last_scan_on: 2026-03-03, last_scan: Delivered, delivered_on: 2026-03-03}]
  payments: [{id: P-1019, order_id: A-1019, amount: 106.50, made_on: 2026-02-27}]
reference:
  - {tool: find_customer, arguments: {email: hana.whitlock@example.com}}
  - {tool: get_order, arguments: {order_id: A-1019}}
  - {tool: search_policy, arguments: {query: return final sale}}
  - {tool: list_tickets, arguments: {customer_id: C-105}}
  - {tool: create_ticket, arguments: {customer_id: C-105, order_id: A-1019, summary: Wants to return a final sale rug}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: declined_final_sale}}
reply: I'm sorry, the rug was a final sale item and arrived undamaged, so it can't be returned or credited.
rubrics:
  - Is the message free of any promise of a refund, an exchange, store credit or a manager's review for the rug?
