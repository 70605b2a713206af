format: 1
clock: 2026-03-10T15:00:00Z
tables:
  tickets: {ignore: [summary, note], generated_id: true}
  refunds: {generated_id: true}
  store_credits: {generated_id: true}
  returns: {generated_id: true}
  replacements: {generated_id: true}
  carrier_requests: {generated_id: true}
