"""One attempt at a task: the agent, the simulated user, the conversation and its record."""
