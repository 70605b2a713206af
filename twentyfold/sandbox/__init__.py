"""Isolated MCP sessions: SQL back ends, forked server processes and policy search."""
