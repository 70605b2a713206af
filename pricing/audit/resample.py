"""How often each model is on each frontier when the tasks are drawn again."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2_000
SEED = 20


class TaskFigures(NamedTuple):
    """One model on one task."""

    usd: float
    passed: int
    trials: int
    dependable: bool


def frontier_shares(
    models: Mapping[str, Mapping[str, TaskFigures]],
) -> tuple[dict[str, float], dict[str, float]]:
    """Every model meets the same draw of the tasks they share, and a task keeps its trials."""
    tasks = sorted(set.intersection(*map(set, models.values()))) if models else []
    if len(tasks) < 2:
        return {}, {}
    figures = np.array([[model[task] for task in tasks] for model in models.values()], dtype=float)
    # NumPy promises that this generator's stream never changes.
    draws = np.random.RandomState(SEED).multinomial(
        len(tasks), [1 / len(tasks)] * len(tasks), RESAMPLES
    )
    # Summed one model at a time, so that models with equal figures tie exactly.
    usd, passed, trials, dependable = np.stack([draws @ own for own in figures], axis=1).transpose(
        2, 0, 1
    )
    by_success, by_dependable = (
        _share(usd, passed, passed / trials),
        _share(usd, dependable, dependable),
    )
    return dict(zip(models, by_success, strict=True)), dict(zip(models, by_dependable, strict=True))


def _share(
    usd: NDArray[np.float64], count: NDArray[np.float64], quality: NDArray[np.float64]
) -> list[float]:
    """`pricing.frontier.frontier` for all draws at once. The axes are draw and model."""
    cost = np.divide(usd, count, out=np.full_like(usd, np.inf), where=count > 0)
    mine, theirs = np.s_[:, :, None], np.s_[:, None, :]
    no_worse = (cost[theirs] <= cost[mine]) & (quality[theirs] >= quality[mine])
    better = (cost[theirs] < cost[mine]) | (quality[theirs] > quality[mine])
    on = (count > 0) & ~(no_worse & better).any(axis=2)
    return [float(share) for share in on.mean(axis=0)]
