"""The scheduler's decisions: which trials are owed, in what order, and how many at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from twentyfold.suite import Task

Owed: TypeAlias = dict[str, dict[str, list[int]]]
"""Model -> task id -> repeats."""


def owed(done: Mapping[int, bool | None], repeats: int, stop_on_failure: bool) -> list[int]:
    """The repeats still to be run (or, to know whether to stop, still to be graded)."""
    if not stop_on_failure:
        return [repeat for repeat in range(repeats) if repeat not in done]
    first_open = next((repeat for repeat in range(repeats) if not done.get(repeat)), repeats)
    return [] if done.get(first_open) is False else list(range(first_open, repeats))


def interleaved(tasks: Sequence[Task]) -> list[Task]:
    """An order in which any first part has each domain in proportion to its size."""
    sizes, seen = Counter(task.domain for task in tasks), Counter[str]()
    ranks = {}
    for task in tasks:
        ranks[task.id] = (seen[task.domain] + 0.5) / sizes[task.domain]
        seen[task.domain] += 1
    return sorted(tasks, key=lambda task: ranks[task.id])


def deal(
    order: Sequence[str], owed: Owed, concurrency: Mapping[str, int], workers: int
) -> list[tuple[Owed, dict[str, int]]]:
    """Each worker's trials, and its share of each model's concurrency.

    A task goes to the same worker for all models, which then share its backend, unless a model's
    concurrency is too low to reach every worker.
    """
    order = [task for task in order if any(task in tasks for tasks in owed.values())]
    shards: list[tuple[Owed, dict[str, int]]] = [({}, {}) for _ in range(workers)]
    for model, tasks in owed.items():
        reach = min(workers, concurrency[model])
        for number, task in enumerate(order):
            if task in tasks:
                shards[number % reach][0].setdefault(model, {})[task] = tasks[task]
        used = [slots for work, slots in shards if model in work]
        for number, slots in enumerate(used):
            slots[model] = len(range(number, concurrency[model], len(used)))
    return [shard for shard in shards if shard[0]]


def fair_shares(room: int, wanted: Mapping[str, int]) -> dict[str, int]:
    """Divide `room` evenly, passing on what a model does not want. Each gets at least one."""
    shares = {}
    for left, model in zip(
        range(len(wanted), 0, -1), sorted(wanted, key=wanted.__getitem__), strict=True
    ):
        shares[model] = min(wanted[model], max(1, room // left))
        room -= shares[model]
    return shares
