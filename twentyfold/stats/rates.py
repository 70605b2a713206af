"""Pass rates over repeated trials.

Everything is worked out in exact fractions, so that the figures are the same on any machine.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from math import comb
from typing import NamedTuple


class Count(NamedTuple):
    """One task's passes among its trials."""

    passed: int
    trials: int


class CurvePoint(NamedTuple):
    k: int
    pass_at_k: float
    pass_hat_k: float
    """The unbiased estimator."""
    pass_hat_k_plug_in: float


def pass_at_1(counts: Sequence[Count]) -> float | None:
    """The share of all trials that passed."""
    trials = sum(count.trials for count in counts)
    return sum(count.passed for count in counts) / trials if trials else None


def pass_at_k(counts: Sequence[Count], k: int) -> float | None:
    """The chance that at least one of k trials passes: the mean of 1 - C(n-c,k)/C(n,k)."""
    return _mean(counts, k, lambda c, n: 1 - Fraction(comb(n - c, k), comb(n, k)))


def pass_hat_k_unbiased(counts: Sequence[Count], k: int) -> float | None:
    """The chance that all of k trials pass, as tau-bench estimates it: C(c,k)/C(n,k)."""
    return _mean(counts, k, lambda c, n: Fraction(comb(c, k), comb(n, k)))


def pass_hat_k_plug_in(counts: Sequence[Count], k: int) -> float | None:
    """The chance that all of k trials pass, as `tb agg` estimates it: (c/n)^k."""
    return _mean(counts, k, lambda c, n: Fraction(c, n) ** k)


def curve(counts: Sequence[Count]) -> list[CurvePoint]:
    """All three for each k, from 1 to the fewest trials that any task has."""
    points = []
    for k in range(1, min((count.trials for count in counts), default=0) + 1):
        figures = (f(counts, k) for f in (pass_at_k, pass_hat_k_unbiased, pass_hat_k_plug_in))
        points.append(CurvePoint(k, *(figure for figure in figures if figure is not None)))
    return points


def _mean(
    counts: Sequence[Count], k: int, estimate: Callable[[int, int], Fraction]
) -> float | None:
    """None unless every task has at least k trials."""
    if not counts or not 1 <= k <= min(count.trials for count in counts):
        return None
    total = sum(estimate(*count) * tasks for count, tasks in Counter(counts).items())
    return float(total / len(counts))
