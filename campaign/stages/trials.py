"""The trials stage: the only one that calls the agent."""

from collections.abc import Callable, Sequence

from twentyfold.campaign.context import RunContext
from twentyfold.campaign.journal_sync import note_known, stored_trials
from twentyfold.campaign.pool import WorkerDied, cores
from twentyfold.campaign.scheduling.jobs import Job, ShardResult
from twentyfold.campaign.scheduling.progress import watching

_TRIALS_WORTH_A_WORKER = 40

RunJobs = Callable[[Sequence[Job]], list[ShardResult]]


def _jobs(context: RunContext, model: str, owed: dict[str, int], capacity: int) -> list[Job]:
    plan, params = context.plan, context.plan.params
    worthwhile = min(capacity, -(-sum(owed.values()) // _TRIALS_WORTH_A_WORKER))
    count = min(params.workers or worthwhile, params.concurrency, len(owed))
    # Dealing tasks out in turn evens the work, and keeps each worker on one domain at a time.
    return [
        Job.of(
            plan,
            model=model,
            tasks=list(owed)[number::count],
            slots=len(range(number, params.concurrency, count)),
            trials_hash=plan.trials_hash(model),
        )
        for number in range(count)
    ]


def warm_up(context: RunContext, model: str) -> None:
    """Have the workers load the suite while the rest of the run is starting."""
    if not context.plan.params.dask_scheduler:
        owed = context.plan.owed(model, context.journal)
        jobs = _jobs(context, model, owed, cores())
        context.workers.warm_up([job.model_copy(update={"slots": 0}) for job in jobs])


def run(
    context: RunContext, model: str, run_jobs: RunJobs | None = None, capacity: int | None = None
) -> None:
    """Run what the journal says is owed, then write the model's trials from it."""
    if owed := context.plan.owed(model, context.journal):
        jobs = _jobs(context, model, owed, capacity or cores())
        with watching(context, model, sum(owed.values())):
            try:
                outcomes = (run_jobs or context.workers.run_all)(jobs)
            except WorkerDied as death:
                outcomes = [ShardResult(stopped=str(death))]
        if stopped := next((outcome.stopped for outcome in outcomes if outcome.stopped), None):
            context.tell(f"{model} stopped early. {stopped}")
    files = context.workspace.results.model(model)
    files.write_trials(stored_trials(context.plan, model, context.journal))
    note_known(files, context.journal)
