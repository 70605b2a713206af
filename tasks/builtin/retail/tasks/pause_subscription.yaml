opening: I'm going abroad and the coffee is piling up as it is. Can you pause it while I'm away and send it less often after that?
user:
  goal: >-
    You are Maren Okafor. You want the coffee subscription paused for your trip and slowed afterwards.
    The tea, which your housemate drinks, must not change. You don't want to cancel.
  facts:
    - {topic: account, answer: "maren.okafor@example.com, billing ZIP 97205.", cues: [email, zip, account, verify]}
    - {topic: trip, answer: "I leave on 14 March and get home on Friday 17 April.", cues: [when, back, return, home, away, date]}
    - {topic: interval, answer: "Every 5 weeks. If that isn't offered, the next longer interval.", cues: [often, interval, weeks, frequency]}
rows:
  subscriptions:
    - {id: S-1, customer_id: C-101, sku: COFFEE-1K, every_weeks: 4, next_dispatch_on: 2025-09-04, status: cancelled}
    - {id: S-2, customer_id: C-101, sku: TEA-250, every_weeks: 4, next_dispatch_on: 2026-03-26}
    - {id: S-3, customer_id: C-101, sku: COFFEE-1K, every_weeks: 2, next_dispatch_on: 2026-03-19}
reference:
  - {tool: find_customer, arguments: {email: maren.okafor@example.com}}
  - {tool: search_policy, arguments: {query: pause subscription}}
  - {tool: list_tickets, arguments: {customer_id: C-101}}
  - {tool: update_subscription, arguments: {subscription_id: S-3, next_dispatch_on: 2026-04-23, every_weeks: 6}}
  - {tool: create_ticket, arguments: {customer_id: C-101, order_id: null, summary: Pause and slow the coffee}}
  - {tool: update_ticket, arguments: {ticket_id: T-4, status: solved, outcome: subscription_changed}}
reply: Your next coffee leaves on Thursday 23 April, then every 6 weeks. The tea is unchanged.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
