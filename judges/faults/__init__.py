"""Which faults are fair, and what an experiment counts about each trial."""
