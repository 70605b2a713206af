"""The native suite format: a folder per domain, with tables, tools, a policy and YAML tasks."""

from pathlib import Path

from tasks.native.folders import is_suite
from tasks.native.starter import scaffold
from twentyfold.suite import Suite, SuiteSettings

__all__ = ["is_suite", "load", "scaffold"]


def load(settings: SuiteSettings, workspace: Path) -> Suite:
    """Read the tasks that `settings` selects, and import their domains only."""
    from tasks.native.suite import NativeSuite  # SQLAlchemy and MCP take a second to import.

    return NativeSuite(settings, workspace)
