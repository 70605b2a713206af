"""Agents that run in a loop of their own."""
