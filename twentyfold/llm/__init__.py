"""Model clients, token usage and the error policy."""
