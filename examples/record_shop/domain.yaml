format: 1
clock: 2026-03-10T15:00:00Z
tables:
  tickets: {unordered: [tags]}

# These rules hold in every task.
accept:
  tickets.note: {matches: '\w'} # Any words, but not none. A task may ask for more.
  tickets.meta.reason: any
calls:
  required: [find_customer]
  forbidden: [delete_account]
  before: [[verify_identity, change_email]]
touch_other_rows: false
