format: 1
clock: 2026-03-10T15:00:00Z
tables:
  cases: {ignore: [summary]}
  passengers: {unordered: [assistance]}
  ledger: {generated_id: true}
  stays: {generated_id: true}
