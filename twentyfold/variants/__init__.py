"""Faults and remedies: what stands between an agent and its backend in a variant of a model."""
