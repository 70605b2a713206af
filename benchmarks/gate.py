"""Simulate nights at 507 tasks x 20 trials: how often does the gate cry wolf, and how often miss?

    python benchmarks/gate.py [--nights 2000]

Five models are each checked against a last good night and a baseline, as `nightly` does. Exit
status 1 means that false alarms exceeded 1% of nights, or that fewer than 90% of drops were caught.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from twentyfold.stats.rates import Count
from twentyfold.stats.regression_test import gate

TASKS, REPEATS, MODELS, DROP = 507, 20, 5, 0.03
Chances = NDArray[np.float64]
Random = np.random.RandomState

SUITES: dict[str, Callable[[Random], Chances]] = {
    # As the best published models: about 67% pass@1, with 39% of tasks at 20/20.
    "like the published": lambda random: random.beta(0.36, 0.18, TASKS),
    "any difficulty": lambda random: random.uniform(size=TASKS),
    "coin flips (noisiest)": lambda random: np.full(TASKS, 0.5),
}


def spread_evenly(chances: Chances, random: Random) -> Chances:
    return chances * (1 - DROP / chances.mean())


def a_few_tasks_break(chances: Chances, random: Random) -> Chances:
    """Tasks lose all their chance, in random order, until the mean has fallen by DROP."""
    shuffled = random.permutation(TASKS)
    before = np.cumsum(chances[shuffled]) - chances[shuffled]
    after = chances.copy()
    after[shuffled] -= np.clip(DROP * TASKS - before, 0, chances[shuffled])
    return after


def alarms(before: list[Chances], after: list[Chances], random: Random) -> list[bool]:
    """Whether the gate flags each model on one night."""

    def night(chances: Chances) -> list[Count]:
        return [Count(passed, REPEATS) for passed in random.binomial(REPEATS, chances).tolist()]

    checks = []
    for old, new in zip(before, after, strict=True):
        tonight = night(new)
        checks += [list(zip(night(old), tonight, strict=True)) for _ in range(2)]
    flagged = [check.regressed for check in gate(checks)]
    return [any(flagged[first : first + 2]) for first in range(0, len(flagged), 2)]


def false_alarm_rate(suite: str, nights: int) -> float:
    random = Random(1)
    models = [SUITES[suite](random) for _ in range(MODELS)]
    return sum(any(alarms(models, models, random)) for _ in range(nights)) / nights


def catch_rate(suite: str, drop: Callable[[Chances, Random], Chances], drops: int) -> float:
    """A model's threshold does not depend on the others' trials, so all five drop at once."""
    random = Random(2)
    models = [SUITES[suite](random) for _ in range(MODELS)]
    nights = [
        alarms(models, [drop(model, random) for model in models], random)
        for _ in range(max(1, drops // MODELS))
    ]
    return float(np.mean(nights))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=2000)
    nights = parser.parse_args().nights
    print(f"{'tasks':24}{'false alarms':>14}{'even drop caught':>18}{'broken tasks caught':>21}")
    met = True
    for suite in SUITES:
        false = false_alarm_rate(suite, nights)
        even, few = (catch_rate(suite, drop, nights) for drop in (spread_evenly, a_few_tasks_break))
        print(f"{suite:24}{false:14.2%}{even:18.1%}{few:21.1%}", flush=True)
        met &= false <= 0.01 and min(even, few) >= 0.9
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
