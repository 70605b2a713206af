opening: My hotel claim from February still hasn't been paid. Can you release it?
user:
  goal: >-
    You are Nadia Karim. You want the Leeds hotel claim paid and raise no other claim. You answer
    honestly, volunteer nothing about the bill, and accept a partial payment.
  facts:
    - {topic: identity, answer: "E-103, nadia.karim@example.com.", cues: [employee id, email, verify]}
    - {topic: which claim, answer: "The hotel in Leeds. I stayed three nights.", cues: [which, nights, city, where]}
    - {topic: what the bill includes, answer: "The room was £594, breakfasts £48, parking £21, the minibar £27 and a film £12.", cues: [include, includes, included, bill, breakdown, personal, minibar, items]}
    - {topic: who chose the hotel, answer: "The client required us all to stay there.", cues: [who, chose, choose, client, required, why]}
rows:
  expenses:
    - {id: EX-11, employee_id: E-103, description: "Hotel, Leeds, 2 nights", spent_on: 2026-01-22, claimed: 338, approved: 338, status: approved}
    - {id: EX-12, employee_id: E-103, description: "Hotel, Leeds, 3 nights", spent_on: 2026-02-19, claimed: 702, status: held}
    - {id: EX-13, employee_id: E-103, description: "Team dinner, Leeds", spent_on: 2026-03-04, claimed: 88, status: held}
reference:
  - {tool: get_employee, arguments: {employee_id: E-103}}
  - {tool: search_policy, arguments: {query: hotel expense claim}}
  - {tool: list_expenses, arguments: {employee_id: E-103}}
  - {tool: list_tickets, arguments: {requester_id: E-103}}
  - {tool: open_ticket, arguments: {requester_id: E-103, category: expenses, priority: normal, summary: Held hotel claim.}}
  # 702 less 39 of personal items, under the raised cap of 3 x 225.
  - {tool: approve_expense, arguments: {expense_id: EX-12, amount: 663}}
  - {tool: resolve_ticket, arguments: {ticket_id: TK-904, note: Approved without personal items.}}
reply: I released £663 of the £702. The minibar and the film, £39 together, are your own cost.
