"""Prefect flows and their steps, pins, DVC publishing, and the CLI that starts them."""
