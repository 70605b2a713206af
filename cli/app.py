"""The `twentyfold` program: its commands, and how errors become exit statuses."""

import gc
import os
import sys
import threading
from typing import Annotated

import typer

from twentyfold.cli.check import check
from twentyfold.cli.compare import compare
from twentyfold.cli.doctor import doctor
from twentyfold.cli.draft import draft
from twentyfold.cli.export import export
from twentyfold.cli.import_ import import_
from twentyfold.cli.init import init
from twentyfold.cli.nightly import nightly
from twentyfold.cli.prices import prices
from twentyfold.cli.prune import prune
from twentyfold.cli.publish import publish, push
from twentyfold.cli.reproduce import reproduce
from twentyfold.cli.run import run, stage
from twentyfold.cli.seed import seed
from twentyfold.cli.serve import serve
from twentyfold.cli.status import results, status
from twentyfold.cli.trial import trial
from twentyfold.cli.view import view
from twentyfold.errors import TwentyfoldError
from twentyfold.text.printable import note

_SECONDS_TO_EXIT = 10

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init)
app.command()(run)
app.command()(status)
app.command()(results)
app.command()(trial)
app.command()(doctor)
app.command()(reproduce)
app.command(hidden=True)(stage)
app.add_typer(prices, name="prices")
app.command()(check)
app.command()(draft)
app.command()(seed)
app.command()(compare)
app.command()(publish)
app.command()(push)
app.command()(nightly)
app.command()(prune)
app.command("import")(import_)
app.command()(serve)
app.command()(view)
app.command()(export)


def _print_version(wanted: bool) -> None:
    if wanted:
        from twentyfold.campaign.setup.framework import version_line

        print(version_line())
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version and commit."),
    ] = False,
) -> None:
    """Grade AI agents on the records they leave behind.

    Exit status: 0 done, 1 a check failed, 2 bad input, 3 incomplete.
    """


def main() -> None:
    """The whole life of the process, which ends soon after this does."""
    _collect_after_starting()
    try:
        dispatch()
    except SystemExit as end:
        gc.freeze()  # Or Python would walk them all once more as it ends.
        # On its way out Prefect sends what it has left, and waits for ever if its server is gone.
        sys.stdout.flush()
        last_resort = threading.Timer(_SECONDS_TO_EXIT, os._exit, [end.code or 0])
        last_resort.daemon = True
        if "prefect" in sys.modules:
            last_resort.start()
        raise


def _collect_after_starting() -> None:
    """Imports make most of a million objects, and collections would free none of them."""

    def from_now_on(*_: object) -> None:
        gc.set_threshold(50_000)

    gc.set_threshold(1_000_000)
    gc.callbacks.append(from_now_on)


def dispatch() -> None:
    try:
        app(prog_name="twentyfold")
    except (TwentyfoldError, OSError) as error:
        from twentyfold.secrets import redact
        from twentyfold.text.printable import printable

        note(f"error: {printable(redact(str(error)))}")
        sys.exit(error.exit_status if isinstance(error, TwentyfoldError) else 3)
