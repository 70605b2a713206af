"""`twentyfold reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from twentyfold.cli.output import AsJson, print_json, reserved_stdout


def reproduce(
    ref: Annotated[str, typer.Argument(help="A campaign's name, its tag, or any git ref.")],
    live: Annotated[
        bool, typer.Option("--live", help="Call the models again, and pay for it.")
    ] = False,
    pinned: Annotated[
        bool, typer.Option("--pinned", help="Install the pinned commit of Twentyfold and run that.")
    ] = False,
    framework: Annotated[
        str | None, typer.Option(metavar="REPO", help="The git repository that has that commit.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the suite is on this machine.")
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="FILE", help="The interpreter of its tool servers here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Derive a published result again, and say whether it holds."""
    if pinned or framework:
        from twentyfold.campaign.reproducing.pinned import run_pinned

        options = {"--suite": suite, "--python": python}
        arguments = [part for flag, value in options.items() if value for part in (flag, value)]
        arguments += ["--live"] * live + ["--json"] * as_json
        raise typer.Exit(run_pinned(Path.cwd(), ref, framework, arguments))

    from twentyfold.campaign.reproducing.reproduce import reproduce
    from twentyfold.flows.launch import run_campaign
    from twentyfold.report.text import printable

    with reserved_stdout():
        report = reproduce(
            Path.cwd(), ref, suite=suite, python=python, live=run_campaign if live else None
        )
    if as_json:
        print_json(report)
    else:
        print(printable("\n".join([*report.notes, report.conclusion])))
    raise typer.Exit(0 if report.holds else 1)
