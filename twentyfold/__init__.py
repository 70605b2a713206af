"""Twentyfold grades AI agents on the records they leave behind."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twentyfold.report.frames import load_results

__all__ = ["__version__", "load_results"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Every command imports this package, and pandas takes most of a second.
    if name == "load_results":
        from twentyfold.report.frames import load_results

        return load_results
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
