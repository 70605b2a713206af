"""`twentyfold trial`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twentyfold.cli.output import AsJson, print_json, reserved_stdout
from twentyfold.schema import Json
from twentyfold.text.printable import printable

if TYPE_CHECKING:
    from twentyfold.campaign.agents.single_trial import Played


def trial(
    task: Annotated[str, typer.Argument(help="A task's id, the end of it, or a glob.")],
    model: Annotated[
        str | None, typer.Option(help="A model of params.yaml, or reference, careless or idle.")
    ] = None,
    play: Annotated[bool, typer.Option("--play", help="Be the agent yourself.")] = False,
    repeat: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Which repeat, from 0; it seeds `careless` and faults. "
            "With --from, the first that failed is the default.",
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="RESULT:MODEL", help="Go on from a stored trial."),
    ] = None,
    step: Annotated[
        int | None,
        typer.Option(
            help="With --from: the agent's first live message, from 1. "
            "The default is the one that went wrong."
        ),
    ] = None,
    times: Annotated[int, typer.Option(min=1, max=1000, help="How many trials to play.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Run one trial, and print it with its state diff. Exit status 1 if it fails."""
    import asyncio

    from twentyfold.campaign.agents import single_trial
    from twentyfold.campaign.setup.params import load_params
    from twentyfold.errors import BadInput
    from twentyfold.trial.terminal import TerminalAgent

    if play and (model or times > 1):
        raise BadInput(f"--play makes you the agent. Leave out --{'model' if model else 'times'}.")
    if step is not None and not source:
        raise BadInput("--step is a step of a stored trial. Name its result with --from.")
    root = Path.cwd()
    params = load_params(root)
    player = TerminalAgent(sys.stderr if as_json else sys.stdout) if play else None
    origin: dict[str, Json] = {}
    start = ""
    if source:
        from twentyfold.campaign.results.stored_trial import stored_trial
        from twentyfold.trial.beginning import describe_step

        stored = stored_trial(root, source, task, repeat)
        step = stored.wrong_step() if step is None else step
        model = None if play else model or stored.model
        playing = single_trial.play_on(root, params, stored, step, model, times, player)
        origin = {"from": {"result": source, "repeat": stored.trial.repeat, "step": step}}
        start = (
            f"Went on from step {step} of repeat {stored.trial.repeat}, which was: "
            f"{describe_step(stored.trial, step)}"
        )
    else:
        repeats = range(repeat or 0, (repeat or 0) + times)
        playing = single_trial.play_repeats(root, params, task, model, repeats, player)
    with reserved_stdout():
        played = asyncio.run(playing)
    failed = [one for one in played if one.verdict and not one.passed]
    ungraded = [one for one in played if not one.verdict]
    if as_json:
        records = [_record(one) | origin for one in played]
        passed = sum(one.passed for one in played)
        print_json({"passed": passed, "trials": records} if times > 1 else records[0])
    else:
        _print([*failed, *ungraded, *played][0], played, start)
    raise typer.Exit(1 if failed else 3 if ungraded else 0)


def _record(played: "Played") -> dict[str, Json]:
    graded = played.verdict.model_dump(mode="json") if played.verdict else {"passed": None}
    record = played.trial.model_dump(mode="json")
    return {"model": played.model, "labels": played.labels} | record | graded


def _print(shown: "Played", played: "list[Played]", start: str) -> None:
    from twentyfold.report.terminal import print_trial

    print_trial(shown.baseline, shown.trial, shown.verdict)
    if start:
        print(printable(start))
    labels = f" ({', '.join(shown.labels)})" if shown.labels else ""
    print(f"Played by {shown.model or 'you'}{labels}.")
    if len(played) > 1:
        ungraded = sum(one.verdict is None for one in played)
        rest = f", and {ungraded} had no verdict" if ungraded else ""
        print(f"{sum(one.passed for one in played)} of {len(played)} passed{rest}.")
