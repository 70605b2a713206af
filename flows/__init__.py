"""The Prefect flows, their steps, and the server that they report to."""
