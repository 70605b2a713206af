"""What every command shares: the `--json` flag, and where text goes."""

import json
import sys
from contextlib import AbstractContextManager, redirect_stdout
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]


def print_json(value: object) -> None:
    """Print a pydantic model or plain data."""
    dump = getattr(value, "model_dump", None)
    print(json.dumps(dump(mode="json") if dump else value, indent=2, default=str))


def reserved_stdout() -> AbstractContextManager[object]:
    """Send whatever a suite's code or a library prints to standard error."""
    return redirect_stdout(sys.stderr)
