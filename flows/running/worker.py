"""A worker process: reads jobs on standard input, and answers each on standard output."""

import asyncio
import gc
import os
import resource
import signal
import sys
from contextlib import AsyncExitStack, aclosing, closing, suppress
from pathlib import Path

from flows.cast import Cast, conditions_for
from flows.framework import source_hash
from flows.params import Params
from flows.pins import differences, listed
from flows.plan import Plan
from flows.running.jobs import Job, Outcome
from flows.running.judging import JournalMemory, paid_grader
from flows.running.lease import stop_when_lost
from flows.stages.pin import trials_pins
from flows.workspace import Workspace
from judges.grader import SuiteGrader
from pricing.card import RateCard
from twentyfold.errors import CheckFailed, TrialError, TwentyfoldError
from twentyfold.secrets import load_dotenv, redact
from twentyfold.store.gate import Gate
from twentyfold.store.ledger import Ledger
from twentyfold.suite import SuiteIdentity
from twentyfold.trial.shard import Shard


class Worker:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._plan: Plan | None = None

    async def do(self, job: Job) -> Outcome:
        if self._plan is None:
            load_dotenv(self._root)
            self._plan = Plan(self._root, Params.model_validate(job.params))
            self._plan.card = RateCard.model_validate(job.rates)
        plan = self._plan
        tasks = [task for task in plan.suite.tasks if task.id in set(job.tasks)]
        gc.freeze()  # The suite is here to stay; collections need not walk it.
        if job.slots == 0:
            with suppress(TrialError):
                await plan.suite.prepare(tasks[0])
            return Outcome()
        if job.replay:
            from flows.reproducing.replay import replay_shard

            return await replay_shard(plan, job)
        _verify(plan, job)
        return Outcome(stopped=await _run_shard(plan, job))

    async def aclose(self) -> None:
        if self._plan and "suite" in vars(self._plan):
            await self._plan.suite.aclose()


def _verify(plan: Plan, job: Job) -> None:
    """A worker that would run anything but what the driver pinned runs nothing."""
    changed = []
    if job.data:
        if job.source_hash != source_hash():
            changed.append("its Twentyfold is not the driver's")
        theirs, ours = SuiteIdentity.model_validate(job.data), plan.suite.identity()
        changed += differences("suite file", theirs.files, ours.files)
        changed += differences("server package", theirs.packages, ours.packages)
    if not changed and job.trials_pins != trials_pins(plan, job.model):
        changed.append("its suite or prompts are not the ones that were pinned")
    if changed:
        raise CheckFailed(
            f"the worker in {plan.root} does not match the pins: {listed(changed)}. "
            "Give it the driver's files, then run again."
        )


async def _run_shard(plan: Plan, job: Job) -> str | None:
    params, model, wanted = plan.params, job.model, set(job.tasks)
    work = [(task, series) for task, series in plan.work(model) if task.id in wanted]
    cast = Cast(plan, job.slots)
    with closing(Workspace(plan.root).journal(params)) as journal:
        ledger = Ledger(journal, params.campaign, params.budget_usd)
        ledger.recover([series.fingerprint for _, series in work])
        gate = Gate(ledger, plan.card.meter(model), params.budget_usd is not None)
        grader = SuiteGrader(plan.suite, None)
        if params.stop_on_failure:
            grader = paid_grader(plan, model, cast, gate, JournalMemory(plan, model, journal))
        shard = Shard(
            suite=plan.suite,
            journal=journal,
            gate=gate,
            agents=cast.agents(model),
            conditions=conditions_for(plan, model, cast.user()),
            grader=grader,
            repeats=params.repeats,
            slots=job.slots,
            stop_on_failure=params.stop_on_failure,
        )
        async with (
            aclosing(cast.endpoints),
            gate.reporting(cast.endpoints),
            AsyncExitStack() as stack,
        ):
            if job.lease:
                watch = stop_when_lost(journal, params.campaign, job.lease, gate)
                stack.callback(asyncio.create_task(watch).cancel)
            await shard.run(work)
    return gate.stopped


async def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # A tool's print() must not be taken for an answer.
    loop, jobs = asyncio.get_running_loop(), asyncio.StreamReader(limit=1 << 28)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(jobs), sys.stdin)
    serving = asyncio.current_task()
    assert serving
    loop.add_signal_handler(signal.SIGTERM, serving.cancel)
    worker = Worker(Path.cwd())
    try:
        while text := await jobs.readline():
            job = Job.model_validate_json(text)
            try:
                outcome = await worker.do(job)
            except TwentyfoldError as error:
                outcome = Outcome(error=redact(str(error)), exit_status=error.exit_status)
            if job.slots:
                answers.write(outcome.model_dump_json().encode() + b"\n")
    finally:
        await worker.aclose()


def main() -> None:
    # A live trial holds a few sockets, and the usual limit of 1,024 is soon reached.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536) if most > 0 else 10240, most))
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve())
    os._exit(0)


if __name__ == "__main__":
    main()
