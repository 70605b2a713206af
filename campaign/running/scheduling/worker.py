"""A worker process that plays trials."""

import asyncio
import gc
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path

from twentyfold.campaign.running.dispatch import owed
from twentyfold.campaign.running.judging import KeptVerdicts
from twentyfold.campaign.running.paying import Paying, paying
from twentyfold.campaign.running.scheduling import memory
from twentyfold.campaign.running.scheduling.jobs import Job, PlanWorker, ShardResult
from twentyfold.campaign.running.scheduling.lease import until_lost
from twentyfold.campaign.running.scheduling.suite_watch import SuiteWatch
from twentyfold.campaign.running.scheduling.warming import one_worker_first
from twentyfold.campaign.running.shard import Batch, ModelQueue, Shard
from twentyfold.campaign.running.task_run import RunningModel, WorkerResources
from twentyfold.campaign.setup.framework import source_hash
from twentyfold.campaign.setup.pins import differences, listed
from twentyfold.campaign.setup.plan import Plan
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.campaign.spending.entries import meter
from twentyfold.campaign.status.run_keys import news_note
from twentyfold.errors import CheckFailed, TrialError
from twentyfold.llm.settings import ModelSettings
from twentyfold.records.log_entry import LogEntry
from twentyfold.records.messages import Role
from twentyfold.sandbox.pool import answer_jobs, cores
from twentyfold.secrets import redact
from twentyfold.serve.fatal_crashes import leaving_traces
from twentyfold.store.budget_rules import Costs
from twentyfold.store.journal import Journal
from twentyfold.store.ledger import Ledger
from twentyfold.suite import SuiteIdentity


class TrialWorker(PlanWorker):
    async def do(self, job: Job) -> ShardResult | None:
        plan = self.plan(job)
        first = next(task for task in plan.suite.tasks if task.id == job.order[0])
        gc.freeze()  # The suite is here to stay; collections need not walk it.
        gc.set_threshold(50_000)  # Nearly all that a trial makes is freed without them.
        if not job.slots:
            with suppress(TrialError):
                await plan.suite.prepare(first)
            return None
        _verify(plan, job)
        with closing(Workspace(plan.root).journal(plan.params)) as journal:
            _log_crashes(plan, job, journal)
            with leaving_traces(job.traces) if job.traces else nullcontext():
                return await _run_shard(plan, job, journal)


def _log_crashes(plan: Plan, job: Job, journal: Journal) -> None:
    for crash in job.crashes:
        key = next(key for task, key in plan.work(crash.model) if task.id == crash.task)
        entry = LogEntry(crash=f"the agent's function ended its process ({crash.how}).")
        with journal.database.writing() as connection:
            journal.append(connection, key, crash.repeat, entry)


def _verify(plan: Plan, job: Job) -> None:
    """A worker that would run anything but what the driver pinned runs nothing."""
    changed = []
    if job.lease:
        if job.source_hash != source_hash():
            changed.append("its Twentyfold is not the driver's")
        theirs, ours = SuiteIdentity.model_validate(job.data), plan.suite.identity()
        changed += differences("suite file", theirs.files, ours.files)
        changed += differences("server package", theirs.packages, ours.packages)
    if not changed and any(plan.trials_hash(m) != hash for m, hash in job.trials_hashes.items()):
        changed.append("its suite, prompts or agent's files have changed since they were pinned")
    if changed:
        raise CheckFailed(
            f"the worker in {plan.root} does not match the pins: {listed(changed)}. "
            "Give it the driver's files, then run again."
        )


async def _run_shard(plan: Plan, job: Job, journal: Journal) -> ShardResult:
    campaign, data = plan.params.campaign, SuiteIdentity.model_validate(job.data)
    folder = plan.root / Path(plan.params.suite.path).expanduser()
    watch = SuiteWatch(folder, data.files, every_time=data.own_server)

    def tell(place: str, news: str | None) -> None:
        name, text = news_note(campaign, place), redact(news or "")
        paid.writer.submit(lambda connection: journal.put_note(connection, name, text))

    def paused(place: str, trouble: str | None) -> None:
        tell(place, trouble and f"is paused, and tries again and again. {trouble}")

    ledger = Ledger(journal.database, job.workspace)
    async with paying(plan, ledger, sum(job.slots.values()), paused, job.name) as paid:
        if job.workers > 1:
            warming = paid.participants.endpoints.warming
            warming.among_workers = partial(one_worker_first, journal, paid.writer, job.run)
        shard = Shard(
            WorkerResources(
                plan.suite,
                journal,
                paid.writer,
                paid.guard,
                watch.check,
                paid.books.record_reported,
            ),
            [_queue(paid, job, journal, model) for model in job.owed],
            # A cluster's machine has about a worker for each core.
            room=memory.room_for_trials(min(job.workers, cores()) if job.lease else job.workers),
            workers=job.workers,
            request_cost=paid.request_cost,
            memory_is_short=memory.is_short,
            name=job.name,
            on_stop=lambda model: tell(f"models.{model.name}", f"stopped early. {model.stopped}"),
        )

        async def obey_the_driver(lease: str) -> None:
            await until_lost(journal, campaign, lease)
            shard.stop("Its driver has ended, or another has taken over the campaign.")

        watching = asyncio.create_task(obey_the_driver(job.lease)) if job.lease else None
        try:
            await shard.run()
        finally:
            if watching:
                watching.cancel()
    models = [queue.model for queue in shard.queues if queue.slots]
    return ShardResult(stopped={model.name: model.stopped for model in models if model.stopped})


def _queue(paid: Paying, job: Job, journal: Journal, model: str) -> ModelQueue:
    plan, participants = paid.plan, paid.participants
    params, scripted = plan.params, plan.is_scripted(model)
    finished, mean = journal.mean_cost(params.campaign, model)
    other_payer: Role | None = (
        "approver" if model in plan.approvers else "user" if plan.user_of(model) else None
    )
    running = RunningModel(
        name=model,
        agents=participants.agents(model, lambda: _has_called(plan, journal, model)),
        conditions=participants.conditions(model),
        meter=meter(plan, model),
        judge=KeptVerdicts(plan, model, journal, paid.writer, participants.judge, job.grading),
        paid=not scripted or bool(plan.user_of(model) or plan.judge) or model in plan.approvers,
        payer="agent" if not scripted else other_payer,
        continues=scripted or isinstance(plan.agents[model], ModelSettings),
    )
    known = Costs() if params.stop_on_failure else Costs(finished, finished * mean, mean)
    batches = _batches(plan, job, journal, model)
    return ModelQueue(running, batches, job.slots.get(model, 0), known)


def _has_called(plan: Plan, journal: Journal, model: str) -> bool:
    """Whether an earlier run or round has shown that the model's server passes tool calls."""
    stored = (journal.attempts(key, plan.params.repeats).trials for _, key in plan.work(model))
    return any(message.calls for trials in stored for trial in trials for message in trial.messages)


def _batches(plan: Plan, job: Job, journal: Journal, model: str) -> list[Batch]:
    """What the job names, less what a worker that had it before has finished."""
    work = {task.id: (task, key) for task, key in plan.work(model) if task.id in job.owed[model]}
    done = journal.done(key.fingerprint for _, key in work.values())
    repeats, stop = plan.params.repeats, plan.params.stop_on_failure
    batches = []
    for number, name in enumerate(job.order):
        if name in work:
            task, key = work[name]
            still = set(owed(done[key.fingerprint], repeats, stop))
            # A pull request's follow-up trials lie past the campaign's repeats.
            further = (repeat for repeat in job.owed[model][name] if repeat >= repeats)
            still.update(repeat for repeat in further if done[key.fingerprint].get(repeat) is None)
            left = [repeat for repeat in job.owed[model][name] if repeat in still]
            groups = [left] if stop and left else [[repeat] for repeat in left]
            batches += [Batch(number * repeats + g[0], task, key, g) for g in groups]
    return batches


if __name__ == "__main__":
    answer_jobs(TrialWorker(), Job)
