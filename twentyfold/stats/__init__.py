"""Pass rates, intervals and paired comparison."""
