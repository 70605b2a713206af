"""Find the results that a user's path means."""

from os import PathLike
from pathlib import Path

from twentyfold.errors import BadInput
from twentyfold.store.results import Results


def find_results(path: str | PathLike[str]) -> Results:
    """`path` is a results folder, or a workspace that has one."""
    folder = Path(path).expanduser()
    for results in (Results(folder / "results"), Results(folder)):
        if results.metrics_path.is_file():
            return results
    raise BadInput(
        f"{folder}: no results here (there is no metrics.json). "
        "Make some with `twentyfold run`, or name a results folder."
    )
