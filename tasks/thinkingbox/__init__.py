"""Suites in the ThinkingBox dataset format."""

from tasks.thinkingbox.release import is_suite
from tasks.thinkingbox.suite import ThinkingBoxSuite

__all__ = ["ThinkingBoxSuite", "is_suite"]
