"""Suites in the ThinkingBox dataset format."""

from twentyfold.tasks.thinkingbox.release import is_suite
from twentyfold.tasks.thinkingbox.suite import ThinkingBoxSuite

__all__ = ["ThinkingBoxSuite", "is_suite"]
