"""A checkout of tau2-bench as a suite."""
