"""The address of each view. `static/explorer.js` reads the same names."""

from urllib.parse import quote, urlencode


def tasks(**filters: str | int) -> str:
    """The grid, a task (`task`), or a trial (`task`, `model` and `repeat`)."""
    return f"tasks.html#{urlencode(filters)}"


def failures_file(model: str) -> str:
    return f"failures-{model}.html"


def comparison(number: int | str) -> str:
    """A result of the history beside the one before it."""
    return f"history-{number}.html"


def failures(model: str) -> str:
    return quote(failures_file(model))
