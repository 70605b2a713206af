format: 1
clock: 2026-03-10T15:00:00Z
tables:
  drivers: {generated_id: true}
  vehicles: {generated_id: true, ignore: [description]}
  payments: {generated_id: true}
  refunds: {generated_id: true}
  claims: {generated_id: true, ignore: [description]}
  rentals: {generated_id: true}
  glass_jobs: {generated_id: true}
  dispatches: {generated_id: true, ignore: [location]}
  sent_documents: {generated_id: true}
  referrals: {generated_id: true, ignore: [note]}
  refusals: {generated_id: true, ignore: [note]}
