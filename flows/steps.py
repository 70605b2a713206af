"""The steps of a campaign, each one stage of dvc.yaml.

Steps take only names, so no setting can end up in Prefect's records. What they tell its server
is for people to look at, and a server that has gone does not stop them.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import httpx
from prefect import get_client, get_run_logger, runtime, task, unmapped
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import PrefectException

from twentyfold.campaign.running.context import RunContext, context_of
from twentyfold.campaign.running.outstanding import Incomplete
from twentyfold.campaign.running.stages import judge as judge_stage
from twentyfold.campaign.running.stages import pin as pin_stage
from twentyfold.campaign.running.stages import summary
from twentyfold.report.markdown import markdown
from twentyfold.report.terminal import results_document
from twentyfold.text.printable import printable

step: Any = partial(task, cache_policy=NO_CACHE, persist_result=False)


@contextmanager
def for_show() -> Iterator[None]:
    with suppress(httpx.HTTPError, PrefectException):
        yield


def log(text: str) -> None:
    get_run_logger().info("%s", printable(text))


def finish(steps: Iterable[Any]) -> None:
    """Wait for mapped steps. One that left trials owed has failed, and the campaign goes on."""
    for outcome in [future.result(raise_on_failure=False) for future in steps]:
        if isinstance(outcome, BaseException) and not isinstance(outcome, Incomplete):
            raise outcome


def for_each(run: RunContext, stage: Any, models: Sequence[str]) -> list[str]:
    """Map a step over some models. Returns the names that DVC knows these stages by."""
    if models:
        finish(stage.map(unmapped(str(run.workspace.root)), models))
    return [f"{stage.name}@{model}" for model in models]


@step(task_run_name="pin")
def pin(workspace: str) -> None:
    pins = pin_stage.run(context_of(workspace))
    pinned = {
        "campaign": pins.campaign,
        "framework": pins.framework.commit,
        "release": pins.data.release,
        "bundle": pins.data.bundle_hash,
    }
    tags = ["twentyfold", *(f"{name}:{pin}" for name, pin in pinned.items() if pin)]
    log(f"{len(pins.tasks):,} tasks x {pins.repeats}, {', '.join(tags[1:])}")
    with for_show(), get_client(sync_client=True) as client:
        tags = [*runtime.flow_run.tags, *tags]
        client.update_flow_run(runtime.flow_run.id, name=pins.campaign, tags=tags)


@step(task_run_name="judge@{model}")
def judge(workspace: str, model: str) -> None:
    context = context_of(workspace)
    judge_stage.run(context, model)
    files = context.workspace.results.model(model)
    if unjudged := judge_stage.unjudged(files):
        raise Incomplete(f"{len(unjudged):,} trials were not judged: {unjudged[0].message}")


@step(task_run_name="price@{model}")
def price(workspace: str, model: str) -> None:
    summary.price(context_of(workspace).workspace.results, model)


@step(task_run_name="report")
def report(workspace: str, stale: bool) -> None:
    context = context_of(workspace)
    if stale:
        summary.report(context.workspace.results)
    leaderboard = markdown(results_document(context.workspace.results.metrics()))
    with for_show():
        create_markdown_artifact(
            leaderboard, key="leaderboard", description=context.plan.params.campaign
        )
