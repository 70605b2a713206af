"""Runs inside a suite's own interpreter, so it uses the standard library alone (Python 3.10+)."""
