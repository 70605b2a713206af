"""A test that looks after each round of trials, and stops once a drop is shown or ruled out.

Two errors are kept apart. A drop is *shown* by the gate's exact test, and each look gets its own
part of the false-alarm rate, so the bound holds for a suite of any size. A drop is *ruled out* by a
repeated confidence interval, which is wide enough to hold at whichever look the night stops.

Outcomes are arrays with a row for each repeat and a column for each task that is run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil, sqrt
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twentyfold.stats.regression_test import chance_of_at_most

Counts: TypeAlias = NDArray[np.int64]
Outcomes: TypeAlias = NDArray[np.int8]
Finding: TypeAlias = Literal["drop", "ruled out", "undecided", "interrupted"]

PASSED, FAILED, NO_VERDICT = 1, 0, -1
MISS_RATE = 0.05
"""How often a drop of the size asked for is wrongly ruled out, over all looks."""
NIGHTS_POOLED = 14
_TONIGHTS_SHARE = 0.75
"""Of a model's false-alarm rate. The check across nights has the rest."""
_POOLED_SIZES = (1, 2, 3, 4, 6, 9, 13, 20, 30, 45, 68, 100)
_FAILURES_TO_SKIP = 10


@dataclass(frozen=True)
class Reference:
    """An earlier full result, on the tasks that are run tonight."""

    passed: Counts
    graded: Counts
    trials: Counts
    """With those that have no verdict."""
    tasks: int
    """All tasks that the two results share. Changes are shares of these."""
    chose_tasks: bool = True
    """Whether tonight's tasks were chosen by these very trials."""

    @cached_property
    def had_to_pass(self) -> NDArray[np.bool_]:
        """The tasks that would not be run tonight if they had no pass here."""
        return (self.graded >= _FAILURES_TO_SKIP) & self.chose_tasks

    @cached_property
    def rates(self) -> NDArray[np.float64]:
        """Each task's pass rate, less the luck that got some of them chosen.

        Tasks that passed once stand for those that were as good and were left out, as in Good and
        Turing's estimate. Without this, an unchanged model would seem to fall.
        """
        n = np.maximum(self.graded, 2)
        luck = (self.passed == 1) / n - (self.passed == 2) * 2 / (n * (n - 1))
        return self.passed / np.maximum(self.graded, 1) - luck * self.had_to_pass

    @cached_property
    def variances(self) -> NDArray[np.float64]:
        """Of one trial of each task. A single trial tells nothing, so the most is assumed."""
        n = np.maximum(self.graded, 2)
        return np.where(self.graded > 1, self.passed * (n - self.passed) / (n * (n - 1)), 0.25)


class Change(NamedTuple):
    """In pass@1, from the tasks that were run. The interval is at 1 - 2 x MISS_RATE."""

    estimate: float
    low: float
    high: float


def can_show_a_drop(passed: Counts, graded: Counts) -> NDArray[np.bool_]:
    """Which tasks are worth running: not those that failed every time, and often."""
    return (graded > 0) & ((passed > 0) | (graded < _FAILURES_TO_SKIP))


@cache
def looks(repeats: int) -> tuple[int, ...]:
    """The trials a task has had after each round. Rounds grow, since each look has a price."""
    sizes = [1]
    while sizes[-1] < repeats:
        sizes.append(min(repeats, ceil(sizes[-1] * 4 / 3)))
    return tuple(sizes)


@dataclass(frozen=True)
class Design:
    """One model's short night."""

    drop: float
    repeats: int
    false_alarm_rate: float

    def decide(self, reference: Reference, outcomes: Outcomes) -> Finding | None:
        """What to conclude after a round, or None to play another."""
        sizes = looks(self.repeats)
        size = len(outcomes)
        # Large drops show at any threshold, so the late looks, which see small ones, get the most.
        rate = self.false_alarm_rate * _TONIGHTS_SHARE * size / sum(sizes)
        if _shows_a_drop(reference, outcomes, rate):
            return "drop"
        if self.change(reference, outcomes).low > -self.drop:
            return "ruled out"
        latest = outcomes[(0, *sizes)[sizes.index(size)] :]
        if 2 * np.count_nonzero(latest == NO_VERDICT) > latest.size:
            return "interrupted"
        return "undecided" if size == self.repeats or not latest.size else None

    def change(self, reference: Reference, outcomes: Outcomes) -> Change:
        """A trial without a verdict widens the interval by all that it could have been."""
        size, level = len(outcomes), float(reference.rates.sum())
        missing = (outcomes == NO_VERDICT).mean(axis=0)
        least = np.count_nonzero(outcomes == PASSED) / size - level
        variance = float(reference.variances @ (1 / np.maximum(reference.graded, 1) + 1 / size))
        z = _boundary(self.repeats)
        low = -_upper_limit(-least, variance, size, z)
        high = _upper_limit(least + float(missing.sum()), variance, size, z)
        estimate = least + float(missing @ reference.rates)
        limits = max(low, -level), min(high, outcomes.shape[1] - level)
        return Change(*(value / reference.tasks for value in (estimate, *limits)))

    def shows_a_drift(self, baseline: Reference, pooled: Outcomes) -> bool:
        """Whether the rounds of several nights, which `pool` joined, show a drop together."""
        rate = self.false_alarm_rate * (1 - _TONIGHTS_SHARE) / len(_POOLED_SIZES)
        return _shows_a_drop(baseline, pooled, rate)


def pool(nights: Sequence[Outcomes]) -> Outcomes:
    """The rounds of the latest nights, oldest first, cut to one of a few fixed sizes.

    How long each night went on depends on what it saw. The first so many rounds are a fair sample
    all the same, and each size that can be tested has its own part of the false-alarm rate.
    """
    rows = np.concatenate(nights[-NIGHTS_POOLED:])
    return rows[: max(size for size in _POOLED_SIZES if size <= len(rows))]


def p_value(reference: Reference, outcomes: Outcomes) -> float:
    """The gate's exact test. As there, a trial without a verdict counts against a drop."""
    passes = (outcomes != FAILED).sum(axis=0)
    sizes = np.full_like(passes, len(outcomes))
    columns = reference.trials, sizes, reference.passed + passes, reference.had_to_pass.astype(int)
    return chance_of_at_most(int(passes.sum()), zip(*(c.tolist() for c in columns), strict=True))


def _shows_a_drop(reference: Reference, outcomes: Outcomes, rate: float) -> bool:
    size, passes = len(outcomes), (outcomes != FAILED).sum(axis=0)
    trials = reference.trials + size
    share = (reference.passed + passes) / trials
    variance = (share * (1 - share) * size * reference.trials / (trials - 1)).sum()
    # Within 2.5 standard errors no threshold of ours is near, so the exact sum is spared.
    is_low = (share * size - passes).sum() > 2.5 * sqrt(variance)
    return bool(is_low) and p_value(reference, outcomes) <= rate


def _upper_limit(seen: float, variance: float, size: int, z: float) -> float:
    """The largest d with d - seen <= z x sqrt(variance + |d| / size), in passes a round.

    A change of d can itself add up to |d| to a round's variance, as when tasks that always passed
    begin to fail now and then.
    """
    side = 1 if seen + z * sqrt(variance) >= 0 else -1
    half = side * z * z / (2 * size)
    return seen + half + sqrt(max(0.0, half * half + 2 * half * seen + z * z * variance))


@cache
def _boundary(repeats: int) -> float:
    """Pocock's constant: the z that any of the looks exceeds with a chance of MISS_RATE.

    The reference's trials are the same at every look, so m repeats carry m / (m + repeats) of the
    information that there is to have.
    """
    times = np.array([size / (size + repeats) for size in looks(repeats)])
    low, high = 1.0, 4.0
    while high - low > 1e-3:
        z = (low + high) / 2
        low, high = (z, high) if _chance_of_crossing(z, times) > MISS_RATE else (low, z)
    return high


def _chance_of_crossing(z: float, times: NDArray[np.float64], points: int = 200) -> float:
    """Carry the density of a Brownian motion that has not crossed from each look to the next."""
    places, mass = np.zeros(1), np.ones(1)
    for time, step in zip(times, np.diff(times, prepend=0), strict=True):
        width = (z + 6) * sqrt(time) / points
        reached = z * sqrt(time) - width * (np.arange(points) + 0.5)
        density = np.exp(-((reached[:, None] - places) ** 2) / (2 * step)) / sqrt(2 * np.pi * step)
        places, mass = reached, density @ mass * width
    return 1 - float(mass.sum())
