"""Episodes for agents that run their own loop: over OpenEnv, over MCP, or as a command."""
