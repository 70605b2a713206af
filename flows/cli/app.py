"""The `twentyfold` program: its commands, and how errors become exit statuses."""

import sys
from typing import Annotated

import typer

from flows.cli.check import check
from flows.cli.compare import compare
from flows.cli.doctor import doctor
from flows.cli.export import export
from flows.cli.import_ import import_
from flows.cli.init import init
from flows.cli.nightly import nightly
from flows.cli.output import note
from flows.cli.prices import prices
from flows.cli.publish import publish
from flows.cli.reproduce import reproduce
from flows.cli.run import run, stage
from flows.cli.serve import serve
from flows.cli.trial import trial
from flows.cli.view import view
from twentyfold import __version__
from twentyfold.errors import TwentyfoldError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init)
app.command()(run)
app.command()(trial)
app.command()(doctor)
app.command()(reproduce)
app.command(hidden=True)(stage)
app.add_typer(prices, name="prices")
app.command()(check)
app.command()(compare)
app.command()(publish)
app.command()(nightly)
app.command("import")(import_)
app.command()(serve)
app.command()(view)
app.command()(export)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Grade AI agents on the records they leave behind.

    Exit status: 0 done, 1 a check failed, 2 bad input, 3 incomplete.
    """


def main() -> None:
    try:
        app(prog_name="twentyfold")
    except (TwentyfoldError, OSError) as error:
        from twentyfold.report.text import printable
        from twentyfold.secrets import redact

        note(f"error: {printable(redact(str(error)))}")
        sys.exit(error.exit_status if isinstance(error, TwentyfoldError) else 3)
