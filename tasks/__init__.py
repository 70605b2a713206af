"""Benchmark tasks: the loaders of both suite formats, and the bundled suite."""
