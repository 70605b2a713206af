"""Runs in tau2-bench's own interpreter, so it uses only that package and the standard library."""
