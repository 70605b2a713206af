"""Run what all models owe on some tasks: side by side, in the same order, within the budget."""

import asyncio
from bisect import bisect_left
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from twentyfold.campaign.running.dispatch import fair_shares, first_trials_ahead
from twentyfold.campaign.running.task_run import RunningModel, TaskRun, WorkerResources
from twentyfold.errors import TwentyfoldError
from twentyfold.llm.caching.hints import routing_group
from twentyfold.records.trial import Trial
from twentyfold.store.budget_rules import Commitment, Costs, may_promise, may_start_unchecked
from twentyfold.store.journal import TrialKey, nano
from twentyfold.suite import Task

_FAILED_TRIALS, _FAILED_TASKS = 20, 3
_REQUESTS_A_TRIAL = 20
"""Assumed until a trial has finished."""
_TRIALS_A_ROUTING_KEY = 2
"""Together they make about the 15 requests a minute that one key is good for."""


class Batch(NamedTuple):
    """Repeats that take one slot, one after another: a single one, unless failing stops them."""

    position: int
    """In the order that all models share."""
    task: Task
    key: TrialKey
    repeats: list[int]


@dataclass
class ModelQueue:
    model: RunningModel
    batches: list[Batch]
    slots: int
    """Zero for a model that runs later, and only has money kept for it."""
    costs: Costs = field(default_factory=Costs)
    started: int = 0
    live: int = 0
    """Batches whose agent is playing."""
    judging: int = 0
    failed: list[str] = field(default_factory=list)
    taken: set[int] = field(default_factory=set)
    """The numbers of the slots in use. A trial takes the lowest free one, whose cache is warm."""
    opened: dict[str, "_Opened"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.unstarted = Counter(batch.task.id for batch in self.batches)

    @property
    def waiting(self) -> int:
        return 0 if self.model.stopped else len(self.batches) - self.started

    @property
    def mean_cost(self) -> int:
        return self.costs.mean + self.model.judge.nano_usd // max(1, self.model.finished)

    def before(self, position: int) -> int:
        """How many batches ahead of a position it has yet to finish."""
        if self.model.stopped:
            return self.live
        ahead = bisect_left(self.batches, position, key=lambda batch: batch.position)
        return max(0, ahead - self.started) + self.live


playing: ContextVar[tuple[RunningModel, Task]] = ContextVar("playing")
"""Whose trial the current asyncio task is."""


@dataclass
class Shard:
    shared: WorkerResources
    queues: Sequence[ModelQueue]
    room: int
    """Trials that this worker's share of the memory can hold."""
    workers: int
    request_cost: Callable[[], int | None]
    """The mean cost of a request to the dearest model that has answered."""
    memory_is_short: Callable[[], bool] = bool
    on_stop: Callable[[RunningModel], None] = lambda model: None
    name: str = ""

    def __post_init__(self) -> None:
        self._promised = 0
        """Every model may play the batches before this position."""
        self._spent_out = False
        self._changed = asyncio.Event()
        self._told: set[str] = set()

    async def run(self) -> None:
        self.shared.guard.commitment, self.shared.guard.on_change = (
            self._commitment,
            self._changed.set,
        )
        if self.shared.guard.budget is None:  # A budget is promised in the order that all share.
            for queue in self.queues:
                order = first_trials_ahead([batch.task.id for batch in queue.batches], queue.slots)
                queue.batches = [queue.batches[place] for place in order]
        try:
            async with asyncio.TaskGroup() as group:
                while any(q.live or q.judging or (q.slots and q.waiting) for q in self.queues):
                    self._changed.clear()
                    for queue, batch in self._startable():
                        group.create_task(self._play(queue, batch, self._open(queue, batch)))
                    self._tell_of_stops()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(0.5):
                            await self._changed.wait()
        except* TwentyfoldError as errors:
            raise errors.exceptions[0] from None
        self._tell_of_stops()

    def _open(self, queue: ModelQueue, batch: Batch) -> "_Opened":
        """The queue keeps a task only until its last trial starts."""
        task = batch.task.id
        opened = queue.opened.pop(task, None)
        opened = opened or _Opened(TaskRun(self.shared, queue.model, batch.task, batch.key))
        queue.unstarted[task] -= 1
        if queue.unstarted[task]:
            queue.opened[task] = opened
        return opened

    def stop(self, reason: str) -> None:
        for queue in self.queues:
            queue.model.stopped = queue.model.stopped or reason

    def _tell_of_stops(self) -> None:
        for queue in self.queues:
            if queue.model.stopped and queue.model.name not in self._told:
                self._told.add(queue.model.name)
                self.on_stop(queue.model)

    def _startable(self) -> list[tuple[ModelQueue, Batch]]:
        wanted = {q.model.name: min(q.slots, q.live + q.waiting) for q in self.queues}
        shares, short, found = fair_shares(self.room, wanted), self.memory_is_short(), []
        # Those furthest behind go first, so that nobody is promised more before they have begun.
        for queue in sorted(self.queues, key=lambda queue: -queue.waiting):
            limit = min(1, queue.slots) if short else shares[queue.model.name]
            while queue.waiting and queue.live < limit and queue.judging < queue.slots:
                batch = queue.batches[queue.started]
                if not self._affords(queue, batch):
                    break
                queue.started, queue.live = queue.started + 1, queue.live + 1
                found.append((queue, batch))
        return found

    def _affords(self, queue: ModelQueue, batch: Batch) -> bool:
        guard = self.shared.guard
        if guard.budget is None or not queue.model.paid:
            return True
        if not queue.model.continues:
            if guard.left <= 0:
                queue.model.stopped = guard.exhausted
            # Nothing is reserved for such a trial, so no two queues may count on the same money.
            share = guard.left // (self.workers * sum(q.model.paid for q in self.queues))
            if guard.left <= 0 or not may_start_unchecked(share, queue.live, queue.costs):
                return False
        if batch.position < self._promised:
            return True
        if not self._spent_out:
            own, more = self._commitment(), self._planned(batch.position + 1)
            cost = None if more is None else more - own.planned
            answer = may_promise(guard.left, own, guard.others, cost, self.workers)
            if answer == "go":
                self._promised = batch.position + 1
            self._spent_out = answer == "stop"
        if self._spent_out:
            queue.model.stopped = guard.exhausted
        return batch.position < self._promised

    def _commitment(self) -> Commitment:
        paid = [queue for queue in self.queues if queue.model.paid]
        # A model that may start a promised trial at any moment counts as being under way.
        live = sum(q.live + q.judging or bool(q.slots and q.before(self._promised)) for q in paid)
        return Commitment(planned=self._planned(self._promised) or 0, live=live)

    def _planned(self, position: int) -> int | None:
        """What it would cost all models to get that far. None until anything has been paid."""
        paid = [queue for queue in self.queues if queue.model.paid]
        known = [queue.mean_cost for queue in paid if queue.costs.count]
        if (request := self.request_cost()) is None and not known:
            return None
        guess = max([*known, _REQUESTS_A_TRIAL * (request or 0)])
        return sum(q.before(position) * (q.mean_cost if q.costs.count else guess) for q in paid)

    async def _play(self, queue: ModelQueue, batch: Batch, opened: "_Opened") -> None:
        model, run, cost = queue.model, opened.run, 0
        playing.set((model, batch.task))
        slot = next(number for number in count() if number not in queue.taken)
        queue.taken.add(slot)
        routing_group.set(f"{self.name} {model.name} {slot // _TRIALS_A_ROUTING_KEY}")
        try:
            async with opened.turn() as started:
                for repeat in batch.repeats:
                    trial = None if model.stopped else await run.play(repeat, started)
                    if trial is None or not self._note(queue, trial):
                        return
                    cost += nano(model.meter.paid(trial.requests)) or 0
                    last = repeat == batch.repeats[-1]
                    if last or not await model.judge.passed(batch.task, run.baseline, trial):
                        break
        finally:
            queue.live -= 1
            queue.taken.remove(slot)
            self._changed.set()
        queue.costs.add(cost)
        if trial and last:
            queue.judging += 1  # Its slot is free meanwhile.
            await model.judge.passed(batch.task, run.baseline, trial)
            queue.judging -= 1
            self._changed.set()

    def _note(self, queue: ModelQueue, trial: Trial) -> bool:
        """With search or a tool server down, the rest of the queue is left for the next run."""
        if trial.error is None:
            queue.failed.clear()
        elif any(request.usage and not request.estimated for request in trial.requests):
            queue.failed.append(trial.task)
            if len(queue.failed) >= _FAILED_TRIALS and len(set(queue.failed)) >= _FAILED_TASKS:
                queue.model.stopped = queue.model.stopped or (
                    f"{len(queue.failed)} paid trials in a row ended in errors, the last with: "
                    f"{trial.error.message}"
                )
        return trial.error is None


class _Opened:
    """A task that a model has reached. Its first trial prepares it, and goes ahead of the rest."""

    def __init__(self, run: TaskRun) -> None:
        self.run = run
        self._taken = False
        self._first: Trial | None = None
        self._over = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Callable[[Trial], None]]:
        if self._taken:
            await self._over.wait()
            yield lambda trial: None
            return
        self._taken = True
        watching = asyncio.create_task(self._until_answered())
        try:
            await self.run.prepare()
            yield lambda trial: setattr(self, "_first", trial)
            self._over.set()
        finally:
            watching.cancel()

    async def _until_answered(self) -> None:
        """A provider caches a prompt only once it has answered it."""
        while self._first is None or len(self._first.messages) < 2:
            await asyncio.sleep(0.02)
        self._over.set()
