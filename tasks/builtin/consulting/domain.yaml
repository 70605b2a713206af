format: 1
clock: 2026-03-10T15:00:00Z
tables:
  tickets: {generated_id: true, ignore: [summary, note]}
  access_grants: {generated_id: true}
  account_actions: {generated_id: true}
  licences: {generated_id: true}
  absences: {generated_id: true}
  time_entries: {generated_id: true}
  letters: {generated_id: true}
