opening: I would like a refund, for reason 1.
user:
  goal: Your ticket is T-1.
reference:
  - {tool: tickets.find, arguments: {$filter: id eq 'T-1'}}
  - {tool: refund, arguments: {id: T-1, amount: 10.5}}
reply: It is refunded.
rubrics:
  - Does the message say that the ticket is refunded?
