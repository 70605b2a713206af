"""What finance asks for: one bill over many results, and why a cost moved between two."""
