"""`twentyfold run`, and `twentyfold stage`, which dvc.yaml calls."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twentyfold.cli.output import AsJson, print_json, reserved_stdout
from twentyfold.errors import BadInput, Stopped, TwentyfoldError
from twentyfold.text.printable import note, printable

if TYPE_CHECKING:
    from twentyfold.campaign.running.require.outcome import RunOutcome
    from twentyfold.campaign.setup.params import Params
    from twentyfold.campaign.setup.part import Part
    from twentyfold.flows.server import Server

_OF_THE_CAMPAIGN = "\nThe report is results/report/index.html; `twentyfold view` opens it."
_OF_A_PART = (
    "\nThis is a part of the campaign, and results/ is as it was. "
    "`twentyfold view --results .twentyfold/part` opens its report."
)
_INTERRUPTED = "Interrupted. Finished trials are kept, and `twentyfold run` continues."
_TO_COMMIT = (
    "To keep this result, `twentyfold publish` commits dvc.lock and results/, and tags them."
)


def run(
    task: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Run only these tasks. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run only this model. Repeatable.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10_000, help="Run this many repeats.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and a cost estimate; call no model.")
    ] = False,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Pay for a few trials, and estimate the rest from them.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Draw new trials. The earlier ones are kept.")
    ] = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a test case per model and task.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write Markdown for a job's page.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the campaign in params.yaml, or continue it. Exit status 1 if it misses `require`.

    --task, --model and --repeats run a part. Its trials count towards the campaign, and results/
    is left alone.
    """
    part = None
    if task or model or repeats:
        from twentyfold.campaign.setup.part import Part

        part = Part(task or (), model or (), repeats)
    if part and fresh:
        raise BadInput(
            "no later run could use a part's trials with --fresh. "
            "Leave it out, and raise --repeats for new trials."
        )
    if dry_run and pilot:
        raise BadInput("--dry-run calls no model, and --pilot pays for trials. Use one of them.")
    if pilot and fresh:
        raise BadInput("no later run could use a pilot's trials with --fresh. Leave one out.")
    if dry_run or pilot:
        if junit or summary:
            raise BadInput("an estimate has no verdicts. Leave out --junit and --summary.")
        _print_estimate(_params(fresh), pilot, part, as_json)
        return

    from twentyfold.campaign.running.require.files import JobFiles

    files = JobFiles(junit, summary)
    files.clear()
    try:
        outcome = _run_part(part) if part else run_here(fresh=fresh)
    except KeyboardInterrupt:
        note(_INTERRUPTED)
        files.write_stop(Stopped(_INTERRUPTED))
        raise typer.Exit(3) from None
    except TwentyfoldError as error:
        files.write_stop(error)
        raise
    if as_json:
        print_json(outcome.metrics)
    else:
        from twentyfold.git import Git
        from twentyfold.report.broken_rules import print_broken_rules
        from twentyfold.report.terminal import print_results

        print_results(outcome.metrics)
        print_broken_rules(outcome.results, outcome.metrics.models)
        print(_OF_A_PART if part else _OF_THE_CAMPAIGN, flush=True)
        if (
            not part
            and outcome.metrics.complete
            and Git(Path.cwd()).text("status", "--short", "dvc.lock")
        ):
            print(_TO_COMMIT, flush=True)
    files.write(outcome)
    say_what_follows(outcome)
    raise typer.Exit(outcome.exit_status)


def run_here(*, fresh: bool) -> "RunOutcome":
    """Run the campaign of the current folder. A signal to stop raises KeyboardInterrupt."""
    from twentyfold.flows.launch import head_start

    _interrupt_on_signals()
    with head_start(Path.cwd(), fresh=fresh) as server:
        return _run_campaign(server, fresh)


def _run_campaign(server: "Server | None", fresh: bool) -> "RunOutcome":
    from twentyfold.campaign.running.context import open_context
    from twentyfold.campaign.running.stages.trials import finished_trials
    from twentyfold.campaign.setup.draws import set_aside
    from twentyfold.campaign.setup.workspace import Workspace
    from twentyfold.flows.launch import run_campaign

    workspace, params = Workspace(Path.cwd()), _params(fresh)
    reused: dict[str, int] = {}
    with reserved_stdout(), workspace.locked():
        baselines = None
        if params.require:  # Statistics are slow to import, and trials can begin without them.
            from twentyfold.campaign.running.require.baseline import baselines_of

            baselines = baselines_of(workspace.root, params)
        if fresh and (copy := set_aside(workspace.root)):
            note(f"The earlier results are kept in {copy.relative_to(workspace.root)}.")
        metrics = run_campaign(
            workspace.root,
            params,
            lambda run: reused.update(finished_trials(run.plan, run.journal)),
            anew=True,
            server=server,
        )
        held = {}
        if baselines:
            with open_context(workspace.root, params) as context:
                held = baselines.hold(context, plays=metrics.complete)
    from twentyfold.campaign.running.require.outcome import RunOutcome

    return RunOutcome(workspace.results, metrics, params.require, reused, held)


def _run_part(part: "Part") -> "RunOutcome":
    from twentyfold.campaign.running.scheduling.jobs import warm_workers

    _interrupt_on_signals()
    with warm_workers(), reserved_stdout():
        from twentyfold.campaign.running.part import run_part  # NumPy's threads would bar a fork.

        return run_part(Path.cwd(), _params(fresh=False), part)


def _interrupt_on_signals() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)


def say_what_follows(outcome: "RunOutcome") -> None:
    from twentyfold.campaign.running.outstanding import outstanding

    for notice in outcome.notices():
        note(printable(notice.text))
    if not outcome.metrics.complete:
        for line in outstanding(Path.cwd(), outcome.metrics, outcome.results):
            note(line)


def _params(fresh: bool) -> "Params":
    from twentyfold.campaign.setup.draws import new_draw
    from twentyfold.campaign.setup.params import load_params, written_params

    if not fresh:
        return load_params(Path.cwd())
    params = written_params(Path.cwd())
    return params.model_copy(update={"campaign": new_draw(params.campaign)})


def _print_estimate(params: "Params", pilot: bool, part: "Part | None", as_json: bool) -> None:
    from twentyfold.campaign.running.estimate import estimate, estimate_document
    from twentyfold.report.document import print_document

    with reserved_stdout():
        plan = estimate(Path.cwd(), params, pilot=pilot, part=part)
    print_json(plan) if as_json else print_document(estimate_document(plan))


def stage(name: str, model: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage of dvc.yaml, without Prefect."""
    from twentyfold.campaign.running.stages.single import run_stage

    run_stage(Path.cwd(), name, model)
