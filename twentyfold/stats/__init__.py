"""Pass rates, intervals, paired comparison and the regression gate. All of it is pure."""
