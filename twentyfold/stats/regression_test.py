"""Has a model got worse on a fixed set of tasks, by more than chance explains?

The test is Fisher's exact test stratified by task. If nothing changed, each task's passes fall on
the two results as cards from a shuffled deck, whatever the task's difficulty. Unlike an interval
over tasks, it can see one task of a small suite break.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twentyfold.stats.outcomes import TaskOutcomes
from twentyfold.stats.rates import Count

FALSE_ALARM_RATE = 0.005
"""The most that chance alone trips the gate, over all of a night's checks together."""
_NEGLIGIBLE = 1e-30


class DropTest(NamedTuple):
    p_value: float
    regressed: bool


def gate(checks: Sequence[Sequence[tuple[Count, Count]]]) -> list[DropTest]:
    """Judge all of a night's checks, each a list of (before, after), at one shared error rate."""
    p_values = [drop_p_value(pairs) for pairs in checks]
    return [DropTest(p, p <= FALSE_ALARM_RATE / len(checks)) for p in p_values]


def cautious_pairs(
    before: Mapping[str, TaskOutcomes], after: Mapping[str, TaskOutcomes]
) -> list[tuple[Count, Count]]:
    """The tasks in common, with each trial that has no verdict counted against a drop.

    Leaving such trials out is not enough: an outage cuts off long conversations first, and those
    may be the ones that would have passed.
    """
    pairs = []
    for task in (task for task in after if task in before):
        old, new = before[task], after[task]
        failed = new.graded.trials - new.graded.passed
        worst_old = Count(old.graded.passed, old.sample_size)
        pairs.append((worst_old, Count(new.sample_size - failed, new.sample_size)))
    return pairs


def drop_p_value(pairs: Sequence[tuple[Count, Count]]) -> float:
    """The chance of so few passes on the second side, or fewer, if nothing changed."""
    strata = Counter((a.trials, b.trials, a.passed + b.passed) for a, b in pairs)
    total = _Spread(0, np.ones(1))
    for stratum, tasks in strata.items():
        total = _sum(total, _second_side(*stratum, tasks))
    observed = sum(b.passed for _, b in pairs)
    chance = total.chances[: max(0, observed - total.fewest + 1)].sum()
    return min(1.0, max(_NEGLIGIBLE, float(chance)))


class _Spread(NamedTuple):
    """The chance of each number of passes, from the fewest that is not negligible."""

    fewest: int
    chances: NDArray[np.float64]


def _sum(a: _Spread, b: _Spread) -> _Spread:
    chances = np.convolve(a.chances, b.chances)
    kept = np.flatnonzero(chances > _NEGLIGIBLE)
    return _Spread(a.fewest + b.fewest + int(kept[0]), chances[kept[0] : kept[-1] + 1])


@lru_cache(maxsize=4096)
def _second_side(first: int, second: int, passes: int, tasks: int) -> _Spread:
    """How many passes the second side holds, over `tasks` tasks with these trials and passes."""
    if tasks > 1:
        halves = (tasks // 2, tasks - tasks // 2)
        return _sum(*(_second_side(first, second, passes, half) for half in halves))
    possible = range(max(0, passes - first), min(second, passes) + 1)
    ways = comb(first + second, passes)
    chances = [comb(second, held) * comb(first, passes - held) / ways for held in possible]
    return _Spread(possible.start, np.array(chances))
