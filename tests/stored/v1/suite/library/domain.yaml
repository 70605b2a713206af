# yaml-language-server: $schema=domain.schema.json
format: 1
clock: 2026-03-10T15:00:00Z # The time that tools and the agent see.
tables:
  handoffs: {ignore: [summary]} # Free text is never graded.
