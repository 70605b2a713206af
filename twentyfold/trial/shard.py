"""Run the trials that one model still owes on some tasks, each durable as soon as it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import sqlalchemy as sa

from twentyfold.costs import UsageLine
from twentyfold.errors import TrialError, TwentyfoldError
from twentyfold.llm.policy import POLICY
from twentyfold.store.budget_guard import BudgetGuard
from twentyfold.store.journal import Journal, TrialKey
from twentyfold.suite import Baseline, Suite, Task
from twentyfold.trial.episode import Conditions, record_failure
from twentyfold.trial.grader import Grader
from twentyfold.trial.loop import Agent, run_trial
from twentyfold.trial.record import Trial

_WASTED_TRIALS, _WASTED_TASKS = 20, 3

Agents = Callable[[Task, Baseline], Awaitable[Callable[[int], Agent]]]
"""Given a task, a function from the number of a repeat to the agent that plays it."""


def owed(done: Mapping[int, bool | None], repeats: int, stop_on_failure: bool) -> list[int]:
    """The repeats still to be run (or, to know whether to stop, still to be graded)."""
    if not stop_on_failure:
        return [repeat for repeat in range(repeats) if repeat not in done]
    first_open = next((repeat for repeat in range(repeats) if not done.get(repeat)), repeats)
    return [] if done.get(first_open) is False else list(range(first_open, repeats))


@dataclass
class Shard:
    suite: Suite
    journal: Journal
    guard: BudgetGuard
    agents: Agents
    conditions: Conditions
    grader: Grader
    """For the running pass rate, and to know when to stop a task."""
    repeats: int
    slots: int
    stop_on_failure: bool

    async def run(self, work: Sequence[tuple[Task, TrialKey]]) -> None:
        self._slots = asyncio.Semaphore(self.slots)
        # Just enough tasks are opened to keep the slots full, so that a task's repeats run close
        # together and find its prompt in the provider's cache.
        side_by_side = 1 if self.stop_on_failure else self.repeats
        opening = asyncio.Semaphore(self.slots // side_by_side + 2)
        self._wasted: list[str] = []
        done = await self.guard.off_loop(self.journal.done, [s.fingerprint for _, s in work])
        # Tasks that had errors go last, so that a few broken ones never keep the rest from running.
        errored = (
            await self.guard.off_loop(self.journal.errored, work[0][1].campaign) if work else ()
        )
        try:
            async with asyncio.TaskGroup() as group:
                for task, trial_key in sorted(
                    work, key=lambda pair: pair[1].fingerprint in errored
                ):
                    repeats = owed(done[trial_key.fingerprint], self.repeats, self.stop_on_failure)
                    if repeats:
                        await opening.acquire()
                        if self.guard.stopped:
                            break
                        group.create_task(
                            self._task(task, trial_key, repeats, group, opening.release)
                        )
        except* TwentyfoldError as errors:
            raise errors.exceptions[0] from None

    async def _task(
        self,
        task: Task,
        trial_key: TrialKey,
        repeats: list[int],
        group: asyncio.TaskGroup,
        all_started: Callable[[], None],
    ) -> None:
        try:
            baseline = await self.suite.prepare(task)
            baseline = await self.guard.off_loop(self.journal.keep_baseline, trial_key, baseline)
            run = _Run(self, task, trial_key, baseline, await self.agents(task, baseline))
        except TrialError as error:
            await self.guard.off_loop(self._fail, trial_key, repeats, error)
        else:
            if self.stop_on_failure:
                async with self._slots:
                    await run.until_failure(repeats)
            else:
                await self._start_all(run, repeats, group)
        all_started()

    async def _start_all(self, run: "_Run", repeats: list[int], group: asyncio.TaskGroup) -> None:
        for repeat in repeats:
            await self._slots.acquire()
            trial = Trial(task=run.task.id, repeat=repeat)
            playing = group.create_task(run.play(trial))
            playing.add_done_callback(lambda _: self._slots.release())
            # A provider caches a prompt only once it has answered, so the first goes ahead.
            while repeat == repeats[0] and len(trial.messages) < 2 and not playing.done():
                await asyncio.wait([playing], timeout=0.02)

    def watch_for_waste(self, trial: Trial) -> None:
        """With the user, search or a tool server down, every trial would pay the agent in vain."""
        if trial.error is None:
            self._wasted.clear()
        elif any(request.usage and not request.estimated for request in trial.requests):
            self._wasted.append(trial.task)
            if len(self._wasted) >= _WASTED_TRIALS and len(set(self._wasted)) >= _WASTED_TASKS:
                self.guard.stop(
                    f"{len(self._wasted)} paid trials in a row ended in errors, the last with: "
                    f"{trial.error.message}"
                )

    def _fail(self, trial_key: TrialKey, repeats: list[int], error: TrialError) -> None:
        with self.journal.database.writing() as connection:
            for repeat in repeats[:1] if self.stop_on_failure else repeats:
                trial = Trial(task=trial_key.task, repeat=repeat)
                record_failure(trial, error)
                self.journal.add(connection, trial_key, trial, Decimal(0))


@dataclass(frozen=True)
class _Run:
    """One task of a shard."""

    shard: Shard
    task: Task
    trial_key: TrialKey
    baseline: Baseline
    agent: Callable[[int], Agent]

    async def until_failure(self, repeats: list[int]) -> None:
        journal, guard = self.shard.journal, self.shard.guard
        stored, _ = await guard.off_loop(journal.trials, self.trial_key, self.shard.repeats)
        finished = {trial.repeat: trial for trial in stored if not trial.error}
        for repeat in repeats:
            trial = finished.get(repeat) or Trial(task=self.task.id, repeat=repeat)
            if repeat not in finished:
                await self.play(trial)
            passed = await self._passed(trial)
            await guard.off_loop(journal.mark, self.trial_key, {repeat: passed})
            if not passed:
                return

    async def play(self, trial: Trial) -> None:
        shard, trial_key, guard = self.shard, self.trial_key, self.shard.guard
        reservation = await guard.admit(trial_key.model, trial_key, trial.repeat, trial.requests)
        if reservation is None:
            return
        agent = self.agent(trial.repeat)
        await run_trial(shard.suite, self.task, self.baseline, agent, shard.conditions, trial)
        said_already = False
        if trial.error and POLICY[trial.error.kind].stops_model:
            said_already = guard.stopped is not None
            guard.stop(trial.error.message)
        shard.watch_for_waste(trial)
        # A judge is not asked before the trial is safe; without one, grading takes a moment.
        passed = None if shard.stop_on_failure else await self._passed(trial)

        def record(connection: sa.Connection, usd: Decimal | None) -> None:
            if said_already:
                line = UsageLine(task=trial.task, repeat=trial.repeat, requests=trial.requests)
                shard.journal.add_spent(connection, trial_key, line, usd)
            else:
                shard.journal.add(connection, trial_key, trial, usd, passed)

        await guard.land(reservation, record, finished=not trial.error)

    async def _passed(self, trial: Trial) -> bool | None:
        if trial.end != "error":
            with suppress(Exception):  # The judge stage meets it again, and reports it.
                return (await self.shard.grader.grade(self.task, self.baseline, trial)).passed
        return None
