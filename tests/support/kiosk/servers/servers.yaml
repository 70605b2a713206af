servers:
  kiosk:
    command: ["{python}", "-m", "kiosk.server"]
    cwd: servers
