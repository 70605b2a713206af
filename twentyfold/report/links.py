"""The address of each view. `static/explorer.js` reads the same names."""

from urllib.parse import quote, urlencode


def tasks(**filters: str | int) -> str:
    """The grid, a task (`task`), or a trial (`task`, `model` and `repeat`)."""
    return f"tasks.html#{urlencode(filters)}"


def failures_file(model: str) -> str:
    return f"failures-{model}.html"


def failures(model: str) -> str:
    return quote(failures_file(model))
