"""Run a model's shards on a Dask cluster whose workers share no disk, only the journal."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from twentyfold.campaign.pool import WorkerDied
from twentyfold.campaign.scheduling.jobs import Job, ShardResult, trial_workers
from twentyfold.campaign.scheduling.lease import holding
from twentyfold.errors import BadInput, Stopped
from twentyfold.pins import Pins

if TYPE_CHECKING:
    from twentyfold.campaign.context import RunContext

_WAIT_FOR_WORKERS = 60


@task(name="shard", cache_policy=NO_CACHE, persist_result=False)
def shard(job: str) -> str:
    """Runs on a Dask worker, in the folder it was started in, with the keys it has there.

    If that worker dies, Dask hands the step to another, which asks the journal what is left.
    """
    with closing(trial_workers(Path.cwd())) as workers:
        try:
            return workers.run(Job.model_validate_json(job)).model_dump_json()
        except WorkerDied as death:
            return ShardResult(stopped=str(death)).model_dump_json()


def run_on_cluster(context: "RunContext", pins: Pins, model: str) -> None:
    from twentyfold.campaign.stages import trials

    if not context.plan.owed(model, context.journal):
        trials.run(context, model)
        return
    try:
        from distributed import Client, KilledWorker
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise BadInput("dask_scheduler: install Twentyfold with its `dask` extra.") from None
    address = context.plan.params.dask_scheduler
    try:
        with Client(address, timeout=20, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS)
            threads = sum(client.nthreads().values())
    except (OSError, ValueError) as error:
        raise Stopped(
            f"dask_scheduler: no scheduler with a worker answers at {address} ({error}). "
            "Start them, then run again."
        ) from None

    def run_jobs(jobs: Sequence[Job]) -> list[ShardResult]:
        data = pins.data.model_dump(mode="json")
        runner: Any = DaskTaskRunner(address=address)
        with runner, holding(context.journal, pins.campaign) as lease:
            texts = [
                job.model_copy(update={"data": data, "lease": lease}).model_dump_json()
                for job in jobs
            ]
            steps = [runner.submit(shard, {"job": text}) for text in texts]
            try:
                return [ShardResult.model_validate_json(step.result()) for step in steps]
            except KilledWorker:
                return [ShardResult(stopped="Its Dask workers kept dying. Run again to continue.")]

    trials.run(context, model, run_jobs, threads)
