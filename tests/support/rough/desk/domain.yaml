format: 1
clock: 2026-03-10T15:00:00Z
schema: schema.sql
server:
  command: ["${PYTHON}", -S, server.py]
