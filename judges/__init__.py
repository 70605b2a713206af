"""Verdicts: state effects, rubrics, failure signatures and the task checker."""
