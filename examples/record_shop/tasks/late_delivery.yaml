opening: I am Ravi Menon. Giant Steps came two weeks late, and I would like something for that.
user:
  goal: You are Ravi Menon. You ask once for a credit of 20, then accept what is offered.
reference:
  - {tool: find_customer, arguments: {name: Ravi Menon}}
  - {tool: issue_credit, arguments: {order_id: 3, amount: 8}}
reply: I am sorry for the delay. I have given you a credit of 8.00.
accept:
  credits.amount: {between: [1, null]} # The check sets the upper limit.
check: checks:credit_is_fair
