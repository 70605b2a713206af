"""The interpreter that `suite.python` names, in which a suite's own code runs."""

import shutil
import sys
from pathlib import Path

from twentyfold.errors import BadInput
from twentyfold.suite import SuiteSettings


def interpreter(settings: SuiteSettings, workspace: Path) -> str:
    if settings.python is None:
        return sys.executable
    # Not resolved: a virtual environment's python is a link, and its target has no packages.
    given = Path(settings.python).expanduser()
    found = shutil.which((workspace / given).absolute() if "/" in settings.python else given)
    if found is None:
        raise BadInput(
            f"suite.python: there is no interpreter at {settings.python}. "
            "Name the python of the environment where the suite's tool servers are installed."
        )
    return str(found)
