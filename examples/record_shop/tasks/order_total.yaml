opening: I am Ravi Menon. What did I pay for Blue Train?
reference:
  - {tool: find_customer, arguments: {name: Ravi Menon}}
reply: You paid 5.94 for Blue Train.
says: ["5.94"]
