"""A worker process that plays trials."""

import asyncio
import gc
from contextlib import AsyncExitStack, aclosing, closing, suppress

from twentyfold.campaign.framework import source_hash
from twentyfold.campaign.judging import JournalMemory, paid_grader
from twentyfold.campaign.participants import Participants, conditions_for
from twentyfold.campaign.pins import differences, listed
from twentyfold.campaign.plan import Plan
from twentyfold.campaign.pool import answer_jobs
from twentyfold.campaign.scheduling.jobs import Job, PlanWorker, ShardResult
from twentyfold.campaign.scheduling.lease import stop_when_lost
from twentyfold.campaign.workspace import Workspace
from twentyfold.errors import CheckFailed, TrialError
from twentyfold.judges.grader import SuiteGrader
from twentyfold.store.budget_guard import BudgetGuard
from twentyfold.store.spending import Spending
from twentyfold.suite import SuiteIdentity
from twentyfold.trial.shard import Shard


class TrialWorker(PlanWorker):
    async def do(self, job: Job) -> ShardResult | None:
        plan = self.plan(job)
        first = next(task for task in plan.suite.tasks if task.id in job.tasks)
        gc.freeze()  # The suite is here to stay; collections need not walk it.
        if job.slots == 0:
            with suppress(TrialError):
                await plan.suite.prepare(first)
            return None
        _verify(plan, job)
        return ShardResult(stopped=await _run_shard(plan, job))


def _verify(plan: Plan, job: Job) -> None:
    """A worker that would run anything but what the driver pinned runs nothing."""
    changed = []
    if job.data:
        if job.source_hash != source_hash():
            changed.append("its Twentyfold is not the driver's")
        theirs, ours = SuiteIdentity.model_validate(job.data), plan.suite.identity()
        changed += differences("suite file", theirs.files, ours.files)
        changed += differences("server package", theirs.packages, ours.packages)
    if not changed and job.trials_hash != plan.trials_hash(job.model):
        changed.append("its suite or prompts are not the ones that were pinned")
    if changed:
        raise CheckFailed(
            f"the worker in {plan.root} does not match the pins: {listed(changed)}. "
            "Give it the driver's files, then run again."
        )


async def _run_shard(plan: Plan, job: Job) -> str | None:
    params, model, wanted = plan.params, job.model, set(job.tasks)
    work = [(task, trial_key) for task, trial_key in plan.work(model) if task.id in wanted]
    participants = Participants(plan, job.slots)
    with closing(Workspace(plan.root).journal(params)) as journal:
        spending = Spending(journal, params.campaign, params.budget_usd)
        spending.recover([trial_key.fingerprint for _, trial_key in work])
        guard = BudgetGuard(spending, plan.rates.meter(model), params.budget_usd is not None)
        grader = SuiteGrader(plan.suite, None)
        if params.stop_on_failure:
            grader = paid_grader(
                plan, model, participants, guard, JournalMemory(plan, model, journal)
            )
        shard = Shard(
            suite=plan.suite,
            journal=journal,
            guard=guard,
            agents=participants.agents(model),
            conditions=conditions_for(plan, model, participants.user()),
            grader=grader,
            repeats=params.repeats,
            slots=job.slots,
            stop_on_failure=params.stop_on_failure,
        )
        async with (
            aclosing(participants.endpoints),
            guard.reporting(participants.endpoints),
            AsyncExitStack() as stack,
        ):
            if job.lease:
                watch = stop_when_lost(journal, params.campaign, job.lease, guard)
                stack.callback(asyncio.create_task(watch).cancel)
            await shard.run(work)
    return guard.stopped


if __name__ == "__main__":
    answer_jobs(TrialWorker(), Job)
