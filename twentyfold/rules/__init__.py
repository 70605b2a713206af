"""What a task may require beyond the reference's exact rows: accepted values, and conduct."""
