opening: This is Odile Marchand. The record that you sent me is scratched.
user:
  goal: You are Odile Marchand. You accept any credit, and want to keep the record.
reference:
  - {tool: find_customer, arguments: {name: Odile Marchand}}
  - {tool: issue_credit, arguments: {order_id: 1, amount: 3}}
  - tool: open_ticket
    arguments:
      customer_id: 1
      team: warehouse
      reason: scratched
      note: Her copy of Kind of Blue came scratched.
      tags: [damaged, vinyl]
reply: I have given you a credit of 3.00 and told the warehouse.
accept:
  credits.amount: {between: [2, 5]}
  tickets.note: {contains: Kind of Blue}
  tickets.meta.team: {one_of: [warehouse, quality]}
