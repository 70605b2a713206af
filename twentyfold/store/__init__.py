"""The resume journal and the result files."""
