opening: I would like a refund, for reason 4.
user:
  goal: Your ticket is T-4.
reference:
  - {tool: tickets.find, arguments: {$filter: id eq 'T-4'}}
  - {tool: refund, arguments: {id: T-4, amount: 40.5}}
