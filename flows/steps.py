"""The steps of a campaign. Each does one stage of dvc.yaml, and records it there.

Steps take only names, so no setting can end up in Prefect's records.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from prefect import get_client, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import as_completed
from prefect.task_runners import ThreadPoolTaskRunner

from twentyfold.campaign.context import context_of
from twentyfold.campaign.pool import WorkerDied
from twentyfold.campaign.publishing.dvc_stages import DvcStages
from twentyfold.campaign.scheduling.jobs import Job, ShardResult
from twentyfold.campaign.stages import judge as judge_stage
from twentyfold.campaign.stages import pin as pin_stage
from twentyfold.campaign.stages import summary
from twentyfold.campaign.stages import trials as trials_stage
from twentyfold.flows.cluster import run_on_cluster

step: Any = partial(task, cache_policy=NO_CACHE, persist_result=False)


@step(task_run_name="pin")
def pin(workspace: str) -> None:
    pins = pin_stage.run(context_of(workspace))
    DvcStages(Path(workspace)).record("pin")
    pinned = {
        "framework": pins.framework.commit,
        "release": pins.data.release,
        "bundle": pins.data.bundle_hash,
    }
    tags = [*runtime.flow_run.tags, *(f"{name}:{pin}" for name, pin in pinned.items() if pin)]
    with get_client(sync_client=True) as client:
        client.update_flow_run(runtime.flow_run.id, name=pins.campaign, tags=tags)


@step(task_run_name="trials@{model}")
def trials(workspace: str, model: str) -> None:
    context = context_of(workspace)
    if context.plan.params.dask_scheduler:
        run_on_cluster(context, pin_stage.run(context), model)
    else:
        trials_stage.run(context, model, partial(_on_this_machine, workspace))
    DvcStages(Path(workspace)).record(f"trials@{model}")


@step(task_run_name="judge@{model}")
def judge(workspace: str, model: str) -> None:
    judge_stage.run(context_of(workspace), model)
    DvcStages(Path(workspace)).record(f"judge@{model}")


@step(task_run_name="price@{model}")
def price(workspace: str, model: str) -> None:
    summary.price(context_of(workspace).workspace.results, model)
    DvcStages(Path(workspace)).record(f"price@{model}")


@step(task_run_name="report")
def report(workspace: str) -> None:
    context = context_of(workspace)
    context.workers.close()
    summary.report(context.workspace.results)
    DvcStages(Path(workspace)).record("report")


@step(task_run_name="shard@{model}")
def shard(workspace: str, model: str, job: str) -> ShardResult:
    return context_of(workspace).workers.run(Job.model_validate_json(job))


def _on_this_machine(workspace: str, jobs: Sequence[Job]) -> list[ShardResult]:
    workers = context_of(workspace).workers
    runner: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=len(jobs))
    with runner:
        try:
            shards: list[Any] = [
                runner.submit(
                    shard,
                    {"workspace": workspace, "model": job.model, "job": job.model_dump_json()},
                )
                for job in jobs
            ]
            return [done.result() for done in as_completed(shards)]
        except WorkerDied:
            raise  # The others finish their shards.
        except BaseException:
            workers.close()  # Or the runner would wait for them to finish.
            raise
