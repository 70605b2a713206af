"""The trials stage: the only one that calls the agent."""

import os
from collections.abc import Callable, Sequence

from flows.running.adoption import note_known, stored_trials
from flows.running.jobs import Job, Outcome
from flows.running.progress import watching
from flows.stages.context import Context
from flows.stages.pin import trials_pins

_TRIALS_WORTH_A_WORKER = 40

RunJobs = Callable[[Sequence[Job]], list[Outcome]]


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def _jobs(context: Context, model: str, owed: dict[str, int], capacity: int) -> list[Job]:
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
            trials_pins=trials_pins(plan, model),
        )
        for number in range(count)
    ]


def warm_up(context: Context, model: str) -> None:
    """Have the workers load the suite while the rest of the run is starting."""
    if not context.plan.params.dask_scheduler:
        owed = context.plan.owed(model, context.journal)
        context.workers.warm_up(_jobs(context, model, owed, cores()))


def run(
    context: Context, model: str, run_jobs: RunJobs | None = None, capacity: int | None = None
) -> None:
    """Run what the journal says is owed, then write the model's trials from it."""
    if owed := context.plan.owed(model, context.journal):
        jobs = _jobs(context, model, owed, capacity or cores())
        with watching(context, model, sum(owed.values())):
            outcomes = (run_jobs or context.workers.run_all)(jobs)
        if stopped := next((outcome.stopped for outcome in outcomes if outcome.stopped), None):
            context.tell(f"{model} stopped early. {stopped}")
    files = context.workspace.results.model(model)
    files.write_trials(stored_trials(context.plan, model, context.journal))
    note_known(files, context.journal)
