format: 1
clock: 2026-03-10T15:00:00Z
tables:
  cases: {ignore: [summary]}
  cards: {generated_id: true, unordered: [blocked_merchants]}
  travel_notices: {unordered: [countries]}
  transactions: {generated_id: true}
  standing_orders: {generated_id: true}
