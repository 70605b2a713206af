opening: I would like a refund, for reason 3.
user:
  goal: Your ticket is T-3.
reference:
  - {tool: tickets.find, arguments: {$filter: id eq 'T-3'}}
  - {tool: refund, arguments: {id: T-3, amount: 30.5}}
