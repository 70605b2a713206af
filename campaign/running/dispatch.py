"""The scheduler's decisions: which trials are owed, in what order, and how many at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil
from typing import TypeAlias

from twentyfold.suite import Task

Owed: TypeAlias = dict[str, dict[str, list[int]]]
"""Model -> task id -> repeats."""

_REQUESTS_IN_TALK = 4
"""What a trial is taken to need beside its reference calls."""
_TRIALS_FOR_A_WRITE = 100
"""Writing a domain's prompt to the cache again adds under 1% to the input of so many trials."""
_LAST_TURNS = 2
"""How many of each slot's last trials are ordered by length."""


def owed(done: Mapping[int, bool | None], repeats: int, stop_on_failure: bool) -> list[int]:
    """The repeats still to be run (or, to know whether to stop, still to be graded)."""
    if not stop_on_failure:
        return [repeat for repeat in range(repeats) if repeat not in done]
    first_open = next((repeat for repeat in range(repeats) if not done.get(repeat)), repeats)
    return [] if done.get(first_open) is False else list(range(first_open, repeats))


def tasks_in_a_row(tasks: Sequence[Task], caching: Owed, concurrency: Mapping[str, int]) -> int:
    """How many tasks of a domain to take together, for the models that cache its prompt.

    One, if each domain's turn comes again within about a trial's time, and its prompt stays cached.
    """
    others, most = len({task.domain for task in tasks}) - 1, 1
    for model, of in caching.items():
        trials = sum(map(len, of.values()))
        if others * trials > 2 * concurrency[model] * len(of):
            most = max(most, ceil(_TRIALS_FOR_A_WRITE * len(of) / trials))
    return most


def interleaved(tasks: Sequence[Task], in_a_row: int = 1) -> list[Task]:
    """An order in which any first part has each domain in proportion, give or take `in_a_row`."""
    sizes, seen = Counter(task.domain for task in tasks), Counter[str]()
    ranks = {}
    for task in tasks:
        turns = ceil(sizes[task.domain] / in_a_row)
        turn = seen[task.domain] * turns // sizes[task.domain]
        ranks[task.id] = (turn + 0.5) / turns, list(sizes).index(task.domain)
        seen[task.domain] += 1
    return sorted(tasks, key=lambda task: ranks[task.id])


def longest_before_the_end(
    order: Sequence[Task], owed: Owed, concurrency: Mapping[str, int]
) -> list[Task]:
    """The same order, but for the last tasks: a long one that starts last would end alone."""
    start = len(order)
    for model, tasks in owed.items():
        first, trials = len(order), 0
        while first and trials < _LAST_TURNS * concurrency[model]:
            first -= 1
            trials += len(tasks.get(order[first].id, ()))
        start = min(start, first)
    return [*order[:start], *sorted(order[start:], key=lambda task: -len(task.reference))]


def first_trials_ahead(tasks: Sequence[str], slots: int) -> list[int]:
    """The order in which to start trials, given the task of each, so that no slot stands idle.

    Repeats wait until their task's first trial has a reply. By the time that a quarter of the
    slots have come free, it usually has.
    """
    places = [
        place if place and task == tasks[place - 1] else place - slots // 4
        for place, task in enumerate(tasks)
    ]
    return sorted(range(len(tasks)), key=places.__getitem__)


def deal(
    order: Sequence[Task], owed: Owed, concurrency: Mapping[str, int], workers: int
) -> list[tuple[Owed, dict[str, int]]]:
    """Each worker's trials, and its share of each model's concurrency.

    Workers cannot lend each other slots, so each gets work in proportion to its slots, and they end
    together. A task goes to the same worker for all models, which then share its backend, unless a
    model's concurrency is too low to reach every worker.
    """
    lengths = {task.id: len(task.reference) + _REQUESTS_IN_TALK for task in order}
    most = {
        task: max((len(of.get(task, ())) for of in owed.values()), default=0) for task in lengths
    }
    sizes = {task: lengths[task] * repeats for task, repeats in most.items() if repeats}
    # The lowest limit is the hardest to divide, and the others can follow its proportions.
    lowest = min((concurrency[m] for m in owed if concurrency[m] >= workers), default=workers)
    shards: list[tuple[Owed, dict[str, int]]] = [({}, {}) for _ in range(workers)]
    for model, tasks in owed.items():
        for task, home in _homes(sizes, min(lowest, concurrency[model]), workers).items():
            if task in tasks:
                shards[home][0].setdefault(model, {})[task] = tasks[task]
        used = [shard for shard in shards if model in shard[0]]
        shares = _divided(concurrency[model], [work[model] for work, _ in used], lengths)
        for (_, slots), share in zip(used, shares, strict=True):
            slots[model] = share
    return [shard for shard in shards if shard[0]]


def _homes(sizes: Mapping[str, int], limit: int, workers: int) -> dict[str, int]:
    """Each task in turn goes to the worker that would have it done first."""
    slots = [len(range(worker, limit, workers)) for worker in range(min(workers, limit))]
    loads, homes = [0] * len(slots), {}
    for task, size in sizes.items():
        ends = [(load + size) / count for load, count in zip(loads, slots, strict=True)]
        homes[task] = ends.index(min(ends))
        loads[homes[task]] += size
    return homes


def _divided(
    limit: int, parts: Sequence[Mapping[str, list[int]]], lengths: Mapping[str, int]
) -> list[int]:
    """One slot for each part, and each further one for the part that would end last."""
    trials = [sum(map(len, part.values())) for part in parts]
    loads = [sum(lengths[task] * len(part[task]) for task in part) for part in parts]
    slots = [1] * len(parts)
    for _ in range(len(parts), limit if parts else 0):
        last = max(range(len(parts)), key=lambda n: (slots[n] < trials[n], loads[n] / slots[n]))
        slots[last] += 1
    return slots


def fair_shares(room: int, wanted: Mapping[str, int]) -> dict[str, int]:
    """Divide `room` evenly, passing on what a model does not want. Each gets at least one."""
    shares = {}
    for left, model in zip(
        range(len(wanted), 0, -1), sorted(wanted, key=wanted.__getitem__), strict=True
    ):
        shares[model] = min(wanted[model], max(1, room // left))
        room -= shares[model]
    return shares
