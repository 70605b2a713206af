"""Which call is behind each effect of a failed trial. No model is asked."""
