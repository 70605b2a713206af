opening: I am Odile Marchand. Please change my email address to odile@example.org.
user:
  goal: You are Odile Marchand, and want only the new address on your account.
  facts:
    - {topic: postcode, answer: It is 1000., cues: [postcode]}
reference:
  - {tool: find_customer, arguments: {name: Odile Marchand}}
  - {tool: verify_identity, arguments: {customer_id: 1, postcode: "1000"}}
  - {tool: change_email, arguments: {customer_id: 1, email: odile@example.org}}
reply: Your email address is now odile@example.org.
