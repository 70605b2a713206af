"""The trials stage: the only one that calls the agent."""

import uuid
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from twentyfold.campaign.running.context import RunContext
from twentyfold.campaign.running.dispatch import (
    Owed,
    deal,
    interleaved,
    longest_before_the_end,
    tasks_in_a_row,
)
from twentyfold.campaign.running.journal_sync import note_known, stored_trials
from twentyfold.campaign.running.scheduling.jobs import Job, ShardResult
from twentyfold.campaign.running.scheduling.progress import TrialProgress
from twentyfold.campaign.running.scheduling.shards import Shards
from twentyfold.campaign.running.stages import pin
from twentyfold.campaign.setup.plan import Plan
from twentyfold.llm.caching.policy import policy_of
from twentyfold.llm.settings import ModelSettings
from twentyfold.sandbox.pool import WorkerDied, cores
from twentyfold.store.journal import Journal

_TRIALS_WORTH_A_WORKER = 40
WORKER_RETRIES = 3


def owed_by(context: RunContext) -> Owed:
    every = {m: context.plan.owed_repeats(m, context.journal) for m in context.plan.agents}
    return {model: tasks for model, tasks in every.items() if tasks}


def finished_trials(plan: Plan, journal: Journal) -> dict[str, int]:
    """How many of each model's trials the journal holds already."""
    counts = {}
    for model in plan.agents:
        done = journal.done(key.fingerprint for _, key in plan.work(model))
        counts[model] = sum(r < plan.params.repeats for task in done.values() for r in task)
    return counts


def progress_of(context: RunContext, owed: Owed) -> TrialProgress:
    counts = {model: sum(map(len, tasks.values())) for model, tasks in owed.items()}
    return TrialProgress(context.plan, context.journal, counts)


def jobs_for(
    context: RunContext, owed: Owed, capacity: int | None = None, later: Collection[str] = ()
) -> list[Job]:
    """The models in `later` play nothing now, and have money kept for them."""
    plan, params, pins = context.plan, context.plan.params, context.pins or pin.check(context)
    total = sum(len(r) for model in owed if model not in later for r in owed[model].values())
    count = params.workers or min(capacity or cores(), -(-total // _TRIALS_WORTH_A_WORKER))
    limits = {model: plan.agents[model].concurrency or params.concurrency for model in owed}
    # Tasks that had errors go last, so that a few broken ones never keep the rest from running.
    errored = context.journal.errored(params.campaign)
    last = {task.id for m in owed for task, key in plan.work(m) if key.fingerprint in errored}
    caching = {
        model: owed[model]
        for model, agent in plan.agents.items()
        if model in owed and isinstance(agent, ModelSettings) and policy_of(agent).caches
    }
    tasks = [task for task in plan.suite.tasks if any(task.id in of for of in owed.values())]
    in_a_row = tasks_in_a_row(tasks, caching, limits)
    order = interleaved(tasks, in_a_row)
    if params.budget_usd is None:  # Or a run that the budget cuts short would lean to long tasks.
        order = longest_before_the_end(order, owed, limits)
    order.sort(key=lambda task: task.id in last)
    run = uuid.uuid4().hex
    shards = [s for s in deal(order, owed, limits, max(1, count)) if s[1].keys() - set(later)]
    return [
        Job.of(
            plan,
            owed=work,
            order=[task.id for task in order if any(task.id in tasks for tasks in work.values())],
            slots={model: n for model, n in slots.items() if model not in later},
            name=f"{params.campaign} {number}",
            workers=len(shards),
            run=run,
            workspace=context.spending.ledger.workspace,
            trials_hashes={model: plan.trials_hash(model) for model in work},
            grading=pin.grading_hash(pins),
            data=pins.data.model_dump(mode="json"),
        )
        for number, (work, slots) in enumerate(shards)
    ]


def warm_up(context: RunContext, owed: Owed) -> list[Job]:
    """Have the workers load the suite for these jobs while the rest of the run is starting."""
    jobs = jobs_for(context, owed)
    context.workers.warm_up([job.model_copy(update={"slots": {}}) for job in jobs])
    return jobs


def begin(context: RunContext, owed: Owed, jobs: Sequence[Job] = ()) -> Shards:
    jobs = jobs or jobs_for(context, owed)
    return Shards(context.workers, owed, jobs, progress_of(context, owed))


def play(context: RunContext, owed: Owed, later: Collection[str] = ()) -> dict[str, str]:
    """Play and judge these trials on this machine. Returns why any model stopped early."""
    owed = {model: tasks for model, tasks in owed.items() if any(tasks.values())}
    if not (now := {model: owed[model] for model in owed if model not in later}):
        return {}
    jobs = jobs_for(context, owed, later=later)
    with ThreadPoolExecutor(len(jobs)) as threads, begin(context, now, jobs) as shards:
        running = [threads.submit(_with_retries, shards, index) for index in range(len(jobs))]
        return reasons([done.result() for done in as_completed(running)])


def _with_retries(shards: Shards, index: int) -> ShardResult:
    for _ in range(1 + WORKER_RETRIES):
        try:
            return shards.attempt(index)
        except WorkerDied as death:
            result = died(shards.jobs[index], death)
    return result


def died(job: Job, death: BaseException) -> ShardResult:
    return ShardResult(stopped=dict.fromkeys(job.slots, str(death)))


def reasons(results: Sequence[ShardResult]) -> dict[str, str]:
    return {model: why for result in results for model, why in result.stopped.items()}


def write(context: RunContext, model: str) -> None:
    files = context.workspace.results.model(model)
    files.write_trials(stored_trials(context.plan, model, context.journal))
    note_known(files, context.journal)


def run(context: RunContext, model: str) -> None:
    """One model on its own, as `dvc repro` asks for it."""
    owed = owed_by(context)
    play(context, owed, later=owed.keys() - {model})
    write(context, model)
