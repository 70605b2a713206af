"""What the driver and a worker process say to each other. No key is ever part of it."""

from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from twentyfold.campaign.running.dispatch import Owed
from twentyfold.campaign.setup.framework import source_hash
from twentyfold.campaign.setup.params import Params
from twentyfold.campaign.setup.plan import Plan
from twentyfold.pricing.card import RateCard
from twentyfold.records.pins import Dependencies
from twentyfold.sandbox.pool import WorkerDied, WorkerPool
from twentyfold.sandbox.warm_parent import warm_parent
from twentyfold.schema import Json, Record
from twentyfold.serve.fatal_crashes import FatalCrash, crashes_in

_WORKER = "twentyfold.campaign.running.scheduling.worker"


class PlanJob(Record):
    """Some work, with all that a worker needs to make the plan."""

    params: dict[str, Json]
    budget_setting: str = "budget_usd"
    rates: Json
    source_hash: str
    dependencies: dict[str, Dependencies] = {}
    """Only their keys. The driver has looked, and a worker may be on another machine."""

    @classmethod
    def of(cls, plan: Plan, **fields: Any) -> Self:
        # The webhook's URL may be a secret, and a worker has no use for it.
        params = plan.params.model_dump(mode="json", exclude_unset=True, exclude={"nightly"})
        fields["budget_setting"] = plan.params.budget_setting
        rates = plan.rates.model_dump(mode="json")
        keys = {name: Dependencies(key=found.key) for name, found in plan.dependencies.items()}
        return cls(
            params=params, source_hash=source_hash(), rates=rates, dependencies=keys, **fields
        )


class PlanWorker:
    """A worker's plan, made for its first job and kept for the rest."""

    _plan: Plan | None = None

    def plan(self, job: PlanJob) -> Plan:
        if self._plan is None:
            params = Params.model_validate(job.params)
            self._plan = Plan(Path.cwd(), params.with_budget(params.budget_usd, job.budget_setting))
            self._plan.rates = RateCard.model_validate(job.rates)
            self._plan.dependencies = job.dependencies
        return self._plan

    async def aclose(self) -> None:
        if self._plan and "suite" in vars(self._plan):
            await self._plan.suite.aclose()


class Job(PlanJob):
    """A worker's share of the trials. With no slots, the worker only gets ready."""

    owed: Owed
    order: list[str]
    """Its tasks, in the order that all models play them."""
    slots: dict[str, int]
    """A model without any runs later, and only has money kept for it."""
    name: str
    workers: int
    run: str = ""
    """The same for the workers that were started together, and for no others."""
    trials_hashes: dict[str, str]
    grading: str
    data: Json
    """The data pin, which the worker must find there too."""
    workspace: str = ""
    """Whose ledger it writes to. A worker on another machine could not tell."""
    lease: str | None = None
    """For a worker on another machine."""
    traces: Path | None = None
    """Where to leave what tells, after its death, whether an agent killed it."""
    crashes: list[FatalCrash] = []
    """The trials in which an agent killed the worker that had this job before."""


class ShardResult(Record):
    stopped: dict[str, str] = {}
    """Why a model still owes trials."""


def trial_workers(root: Path) -> WorkerPool[ShardResult]:
    return WorkerPool(root, _WORKER, ShardResult)


def warm_workers() -> AbstractContextManager[None]:
    """Within this, they start with what a trial would import."""
    return warm_parent(_WORKER, "twentyfold.sandbox.connection", "httpcore")


def run_job(workers: WorkerPool[ShardResult], job: Job) -> ShardResult:
    """A worker that an agent kills is replaced however often, since each death settles a trial."""
    crashes: list[FatalCrash] = []
    settled: list[FatalCrash] = []
    while True:
        with TemporaryDirectory(prefix="twentyfold-") as name:
            folder = Path(name)
            try:
                return workers.run(job.model_copy(update={"traces": folder, "crashes": crashes}))
            except WorkerDied as death:
                crashes = [c for c in crashes_in(folder, death.status) if c not in settled]
                if not crashes:
                    raise
                settled += crashes
