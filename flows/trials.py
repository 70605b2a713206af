"""The trials of a campaign as Prefect steps.

A `shard` step drives one worker process, which plays its tasks for all models at once. A `trials`
step follows one model through all the shards, and writes its trials out.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from prefect import unmapped
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.futures import as_completed

from twentyfold.campaign.running.choosing import play_until_chosen
from twentyfold.campaign.running.context import RunContext, context_of
from twentyfold.campaign.running.dispatch import Owed
from twentyfold.campaign.running.outstanding import Incomplete
from twentyfold.campaign.running.scheduling.jobs import ShardResult
from twentyfold.campaign.running.scheduling.progress import TrialProgress, showing
from twentyfold.campaign.running.scheduling.shards import Shards
from twentyfold.campaign.running.stages import trials as stage
from twentyfold.errors import Stopped
from twentyfold.flows.cluster import RETRIED, run_on_cluster
from twentyfold.flows.steps import finish, for_show, log, step
from twentyfold.sandbox.pool import WorkerDied

_TELL_SECONDS = 30


@dataclass
class _Playing:
    progress: TrialProgress
    over: threading.Event = field(default_factory=threading.Event)
    stopped: dict[str, str] | None = None
    """Why models stopped early. It stays None if the shards did not end in good order."""


_playing: dict[str, _Playing] = {}


def rounds_until_chosen(run: RunContext) -> dict[str, str]:
    """Returns why any model stopped early."""

    def play_round(run: RunContext, owed: Owed) -> dict[str, str]:
        with _begun(run, owed) as (_, wait):
            return wait()

    question = run.plan.params.choose
    return play_until_chosen(run, question, play_round) if question else {}


def owed_now(run: RunContext) -> Owed:
    """Those that are under way count, though some of them may have ended by now."""
    if run.shards:
        return run.shards.owed
    return {} if run.plan.params.choose else stage.owed_by(run)


def trials_of(
    run: RunContext, models: Sequence[str], owed: Owed, stopped: dict[str, str]
) -> dict[str, str]:
    """Play what is owed, and write these models' trials. Returns why any model stopped early."""
    workspace = str(run.workspace.root)
    with ExitStack() as afterwards, _begun(run, owed) as (progress, wait):
        playing = _playing[workspace] = _Playing(progress)
        afterwards.callback(_playing.pop, workspace)
        steps = trials.map(unmapped(workspace), models)
        afterwards.callback(steps.wait)
        afterwards.callback(playing.over.set)
        afterwards.callback(run.workers.close)
        playing.stopped = stopped | wait()
    finish(steps)
    return playing.stopped


def play_shown_round(run: RunContext, owed: Owed, number: int) -> dict[str, str]:
    """A short night's round, on this machine, with a step that follows each model."""
    if not owed:
        return {}
    workspace = str(run.workspace.root)
    with ExitStack() as afterwards, stage.begin(run, owed) as shards:
        playing = _playing[workspace] = _Playing(shards.progress)
        afterwards.callback(_playing.pop, workspace)
        afterwards.callback(round_of.map(unmapped(workspace), list(owed), unmapped(number)).wait)
        afterwards.callback(playing.over.set)
        playing.stopped = _as_steps(run, shards)
    return playing.stopped


@step(task_run_name="round {number}@{model}")
def round_of(workspace: str, model: str, number: int) -> None:
    _follow(_playing[workspace], model)


@contextmanager
def _begun(
    run: RunContext, owed: Owed
) -> Iterator[tuple[TrialProgress, Callable[[], dict[str, str]]]]:
    """The trials' progress, and a function that waits for their end."""
    if not owed:
        yield stage.progress_of(run, owed), dict
    elif run.plan.params.dask_scheduler:
        with showing(progress := stage.progress_of(run, owed)):
            yield progress, lambda: stage.reasons(run_on_cluster(run, owed))
    else:
        with run.shards or stage.begin(run, owed) as shards:
            yield shards.progress, lambda: _as_steps(run, shards)


def _as_steps(run: RunContext, shards: Shards) -> dict[str, str]:
    workspace, results = str(run.workspace.root), []
    run.shards = shards
    steps: Any = shard.map(unmapped(workspace), range(1, len(shards.jobs) + 1))
    for done in as_completed(steps):
        try:
            results.append(done.result())
        except WorkerDied as death:
            results.append(stage.died(shards.jobs[steps.index(done)], death))
            run.tell(str(death))
    run.shards = None
    return stage.reasons(results)


@step(task_run_name="shard {number}", **RETRIED)
def shard(workspace: str, number: int) -> ShardResult:
    shards = context_of(workspace).shards
    assert shards
    log(f"The trials began {time.monotonic() - shards.began:.1f} s ago.")
    return shards.attempt(number - 1)


@step(task_run_name="trials@{model}")
def trials(workspace: str, model: str) -> None:
    run, playing = context_of(workspace), _playing[workspace]
    if model in playing.progress.owed:
        _follow(playing, model)
    stage.write(run, model)
    if owed := sum(run.plan.owed(model, run.journal).values()):
        stored = (
            trial for task in run.workspace.results.model(model).trials() for trial in task.trials
        )
        first = next((trial.error.message for trial in stored if trial.error), "")
        cause = (playing.stopped or {}).get(model, first)
        raise Incomplete(f"{owed:,} trials are still owed. {cause}".strip())


def _follow(playing: _Playing, model: str) -> None:
    artifact: Any = None
    progress, told, news = playing.progress, 0.0, ""
    owed = progress.owed[model]
    with for_show():
        artifact = create_progress_artifact(0, description=f"Trials of {model}")
    while True:
        over = playing.over.wait(0.5) or progress.tallies[model].done >= owed
        if (now := progress.news.get(f"models.{model}", "")) != news:
            log(f"{model} {(news := now) or 'goes on.'}")
        if over or time.monotonic() - told > _TELL_SECONDS:
            told = time.monotonic()
            log(progress.status(model))
            with for_show():
                if artifact and progress.ended(model):
                    update_progress_artifact(artifact, min(100, 100 * progress.ended(model) / owed))
        if over:
            break
    if playing.over.is_set() and playing.stopped is None:
        raise Stopped("The run was stopped.")
