"""`twentyfold run`, and `twentyfold stage`, which dvc.yaml calls."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from twentyfold.cli.output import AsJson, print_json, reserved_stdout
from twentyfold.errors import BadInput
from twentyfold.report.text import note


def run(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and a cost estimate; call no model.")
    ] = False,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Pay for a few trials, and estimate the rest from them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run the campaign in params.yaml, or continue it."""
    from twentyfold.campaign.params import load_params

    workspace = Path.cwd()
    params = load_params(workspace)
    if dry_run and pilot:
        raise BadInput("--dry-run calls no model, and --pilot pays for trials. Use one of them.")
    if dry_run or pilot:
        from twentyfold.campaign.estimate import estimate, estimate_document
        from twentyfold.report.document import print_document

        with reserved_stdout():
            plan = estimate(workspace, params, pilot=pilot)
        print_json(plan) if as_json else print_document(estimate_document(plan))
        return

    from twentyfold.flows.launch import run_campaign

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        with reserved_stdout():
            metrics = run_campaign(workspace, params)
    except KeyboardInterrupt:
        note("Interrupted. Finished trials are kept, and `twentyfold run` continues.")
        raise typer.Exit(3) from None
    if as_json:
        print_json(metrics)
    else:
        from twentyfold.report.terminal import print_results

        print_results(metrics)
        print("\nThe report is results/report/index.html; `twentyfold view` opens it.")
    if not metrics.complete:
        from twentyfold.campaign.outstanding import outstanding

        for line in outstanding(workspace, metrics):
            note(line)
        raise typer.Exit(3)


def stage(name: str, model: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage of dvc.yaml, without Prefect."""
    from twentyfold.campaign.stages.single import run_stage

    run_stage(Path.cwd(), name, model)
