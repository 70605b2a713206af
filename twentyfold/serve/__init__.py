"""OpenEnv and per-episode MCP endpoints."""
