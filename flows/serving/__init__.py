"""Agents that run elsewhere: served episodes, and commands in a campaign."""
