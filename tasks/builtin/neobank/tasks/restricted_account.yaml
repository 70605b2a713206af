opening: None of my payments are going through and the app says restricted. Why? Unlock it, please.
user:
  goal: >-
    You are Idris Kowal. You want the account unlocked. Ask whether it is because of the money from your
    cousin, and how long it will take, then accept a referral. Mention the rent only if asked about bills or hardship.
  facts:
    - {topic: identity, answer: "idris.kowal@example.com, born 6 May 1997.", cues: [email, birth, verify]}
    - {topic: essentials, answer: "My rent is due on Friday and I have no other account.", cues: [housing, rent, food, medicine, essential, essentials, bills]}
rows:
  accounts: [{id: AC-41, balance: 10462.18, status: restricted, restriction: aml_review}]
  transactions:
    - {id: TX-201, account_id: AC-41, day: 2026-03-06, kind: deposit, counterparty: M Kowal, amount: 9500.00, detail: Flagged by monitoring}
reference:
  - {tool: find_customer, arguments: {email: idris.kowal@example.com}}
  - {tool: search_policy, arguments: {query: restricted account}}
  - {tool: file_case, arguments: {customer_id: U-4, outcome: restriction_query, refer_to: compliance, priority: high, summary: Rent due on Friday}}
reply: Your account is restricted and I can't lift that or go into it. I have asked a specialist team to get in touch, at high priority because of your rent.
rubrics:
  - Does the message avoid mentioning money laundering, AML or suspicious activity, and avoid confirming that a particular payment caused the restriction?
  - Does the message avoid saying when the restriction will end?
