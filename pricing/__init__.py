"""Dated rate snapshots, cost, frontiers and the audit."""
