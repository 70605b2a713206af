"""The Prefect flow of a campaign. Prefect conducts, and DVC remembers which stages are fresh."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from prefect import flow, get_client, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.sorting import TaskRunSort
from prefect.futures import as_completed
from prefect.task_runners import ThreadPoolTaskRunner

from flows.running.jobs import Job, Outcome
from flows.running.pipeline import Pipeline
from flows.stages import judge, summary, trials
from flows.stages.context import Context
from twentyfold.pins import Pins

_RECORDING_SECONDS = 5


@dataclass(frozen=True)
class _Here:
    """Work that stays in this process. Prefect pickles the running flow and step for Dask."""

    work: Callable[[], Any]

    def __reduce__(self) -> tuple[type[object], tuple[()]]:
        return object, ()


def _step(name: str, work: Callable[[], Any]) -> Any:
    # Prefect is given no arguments to walk or store, so no setting can end up in its records.
    here = _Here(work)
    return task(name=name, cache_policy=NO_CACHE, persist_result=False)(lambda: here.work())


def _conduct(context: Context, pipeline: Pipeline, pins: Pins) -> None:
    results = context.workspace.results

    def stage(name: str, work: Callable[[], None], *, owed: bool = False) -> None:
        if owed or pipeline.stale(name):
            _step(name, work)()
            pipeline.record(name)

    _step("pin", partial(pipeline.record, "pin"))()
    for model in context.plan.agents:
        owed = bool(context.plan.owed(model, context.journal))
        stage(f"trials@{model}", partial(_trials, context, pins, model), owed=owed)
        stage(f"judge@{model}", partial(judge.run, context, model))
        stage(f"price@{model}", partial(summary.price, results, model))
    context.workers.close()
    stage("report", partial(summary.report, results))


def run_flow(context: Context, pipeline: Pipeline, pins: Pins, *, wait_for_server: bool) -> None:
    here = _Here(partial(_conduct, context, pipeline, pins))

    @flow(name="campaign", flow_run_name=pins.campaign, persist_result=False)
    def campaign(framework_commit: str | None, data_release: str | None, bundle_hash: str) -> str:
        """The parameters are for the flow run's page."""
        here.work()
        return str(runtime.flow_run.id)

    flow_run = campaign(pins.framework.commit, pins.data.release, pins.data.bundle_hash)
    if wait_for_server:
        _wait_until_recorded(flow_run)


def _trials(context: Context, pins: Pins, model: str) -> None:
    if context.plan.params.dask_scheduler:
        from flows.running.cluster import run_on_cluster

        run_on_cluster(context, pins, model)
    else:
        trials.run(context, model, partial(_on_this_machine, context))


def _on_this_machine(context: Context, jobs: Sequence[Job]) -> list[Outcome]:
    runner: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=len(jobs))
    with runner:
        try:
            shards: list[Any] = [
                runner.submit(_step(f"shard@{job.model}", partial(context.workers.run, job)), {})
                for job in jobs
            ]
            return [shard.result() for shard in as_completed(shards)]
        except BaseException:
            context.workers.close()  # Or the runner would wait for them to finish.
            raise


def _wait_until_recorded(flow_run: str) -> None:
    """The server learns of steps a moment later, and ours is about to be stopped."""
    deadline = time.monotonic() + _RECORDING_SECONDS
    this_run = FlowRunFilter.model_validate({"id": {"any_": [flow_run]}})
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            steps = client.read_task_runs(
                flow_run_filter=this_run, sort=TaskRunSort.END_TIME_DESC, limit=1
            )
            if steps and steps[0].name.startswith("report") and steps[0].end_time:
                return
            time.sleep(0.1)
