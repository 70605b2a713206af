opening: I would like a refund, for reason 2.
user:
  goal: Your ticket is T-2.
reference:
  - {tool: tickets.find, arguments: {$filter: id eq 'T-2'}}
  - {tool: refund, arguments: {id: T-2, amount: 20.5}}
