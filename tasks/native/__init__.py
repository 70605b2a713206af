"""The native suite format: a folder per domain, with tables, tools, a policy and YAML tasks."""

from pathlib import Path

from twentyfold.suite import Suite, SuiteSettings
from twentyfold.tasks.native.folders import is_suite
from twentyfold.tasks.native.starter import scaffold

__all__ = ["is_suite", "load", "scaffold"]


def load(settings: SuiteSettings, workspace: Path) -> Suite:
    """Read the tasks that `settings` selects, and import their domains only."""
    from twentyfold.tasks.native.suite import (
        NativeSuite,  # SQLAlchemy and MCP take a second to import.
    )

    return NativeSuite(settings, workspace)
