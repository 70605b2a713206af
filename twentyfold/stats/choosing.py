"""Which trials can still change the answer to `choose`, round by round, and that answer.

The answer is the one that the full campaign would give. The rounds depend on nothing but the
trials that they asked for, so the stored trials lead through the same rounds again: that is how a
run continues after a kill, and how `reproduce` checks the choice.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from math import ceil, fsum, inf, sqrt
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

from twentyfold.records.choice import ChoiceFigures, ModelBounds, Question, first_repeats
from twentyfold.stats.reruns import variance_of_one_repeat
from twentyfold.stats.student import t_quantile

WRONG_CHOICES = 0.05
TOLERANCE: dict[Question, float] = {
    "dependable": 0,
    "pass_at_1": 0.02,
    "cost_per_dependable_task": 0.05,
}
_TASKS_A_ROUND = 100
"""Fewer would save a few more trials, and leave more slots idle while a round ends."""
_ERRORS_TO_GO_ON = 0.25
"""With more than this share of a model's round in error, its next round would be guesswork."""

Round: TypeAlias = dict[str, dict[str, list[int]]]
"""Model -> task -> repeats."""
Played: TypeAlias = Mapping[str, Mapping[str, Mapping[int, bool | None]]]
"""Model -> task -> repeat -> whether it passed. None is an error, and absent is not played."""
Costs: TypeAlias = Callable[[str, int], Mapping[tuple[str, int], float] | None]
"""The agent's cost in each (task, repeat) of a model's first so many repeats. None if unknown."""


class _Estimate(NamedTuple):
    """Of what the full campaign would show."""

    value: float
    margin: float


class Chooser:
    def __init__(
        self,
        question: Question,
        models: Sequence[str],
        tasks: Sequence[str],
        repeats: int,
        costs: Costs,
    ) -> None:
        self.question, self.models, self.tasks, self.repeats = question, models, tasks, repeats
        self.sample = {model: dict.fromkeys(tasks, 0) for model in models}
        """How many repeats of each task have been asked for."""
        self.asked: Round = {}
        """The last round."""
        self._costs = costs
        self._looks = _looks(first_repeats(question, repeats), repeats)
        # Every model is measured at every look, and any one of those measurements could mislead.
        self._tail = WRONG_CHOICES / (len(models) * len(self._looks))
        self._common = dict.fromkeys(models, 0)
        """The repeats that were asked of every task, whether or not it had failed."""
        self._passed: dict[str, dict[str, dict[int, bool]]] = {
            model: {task: {} for task in tasks} for model in models
        }
        self._unfailed = {model: dict.fromkeys(tasks) for model in models}
        self._failed_by: Counter[str] = Counter()
        self._estimates: dict[str, _Estimate] = {}
        """Each model's pass@1, or its cost, whichever the question needs."""
        self._lacking = 0
        self._unpriced: list[str] = []
        self._rounds: Iterator[Round] = self._all_rounds()

    def next_round(self, played: Played) -> Round:
        """Take in the last round, and ask for another. Empty once no other would help."""
        enough = [self._take_in(model, played[model]) for model in self.asked]
        self.asked = next(self._rounds, {}) if all(enough) else {}
        if not self.asked:
            self._rounds = iter(())
        return self.asked

    def replay(self, played: Played) -> "Chooser":
        while self.next_round(played):
            pass
        return self

    @property
    def chosen(self) -> list[str]:
        """Several if they tie. None while it is unsettled, or if no task is dependable."""
        return [] if self._lacking or self._unpriced else self._leaders()

    def figures(self) -> ChoiceFigures:
        why = None
        if self._lacking:
            why = f"{self._lacking:,} of the trials that it needs have no verdict yet."
        elif self._unpriced:
            why = (
                f"The cost of {self._unpriced[0]} is unknown. Give it a `price` and have it report "
                "its usage, or choose by `dependable`."
            )
        is_sure = self.question == "dependable" or not any(
            estimate.margin for estimate in self._estimates.values()
        )
        return ChoiceFigures(
            question=self.question,
            unsettled_because=why,
            exact=is_sure and not why,
            tolerance=TOLERANCE[self.question],
            models={model: self._bounds(model) for model in self.models},
        )

    def _take_in(self, model: str, played: Mapping[str, Mapping[int, bool | None]]) -> bool:
        """Returns whether enough came of the round to go on from it."""
        trials = [(task, n) for task, repeats in self.asked[model].items() for n in repeats]
        errors = unplayed = 0
        for task, repeat in trials:
            if repeat not in played[task]:
                unplayed += 1
            elif (passed := played[task][repeat]) is None:
                errors += 1
            else:
                self._passed[model][task][repeat] = passed
                if not passed and task in self._unfailed[model]:
                    del self._unfailed[model][task]
                    self._failed_by[task] += 1
        self._lacking += errors + unplayed
        return not unplayed and errors <= _ERRORS_TO_GO_ON * len(trials)

    def _all_rounds(self) -> Iterator[Round]:
        yield from self._measure(self.models)
        while not self._unpriced:
            leaders = self._leaders()
            if self.question != "pass_at_1" and (step := self._hunt_failures(leaders)):
                yield step
            elif doubtful := self._doubtful(leaders):
                yield from self._measure(doubtful)
            else:
                return

    def _measure(self, models: Sequence[str]) -> Iterator[Round]:
        """Take every task of these models to the next look."""
        wanted = {}
        for model in models:
            self._common[model] = next(n for n in self._looks if n > self._common[model])
            wanted[model] = dict.fromkeys(self.tasks, self._common[model])
        if step := self._ask(wanted):
            yield step
        for model in models:
            if self.question == "pass_at_1":
                self._estimates[model] = self._pass_rate(model)
            elif self.question == "cost_per_dependable_task":
                if cost := self._full_cost(model):
                    self._estimates[model] = cost
                else:
                    self._unpriced.append(model)

    def _hunt_failures(self, models: Sequence[str]) -> Round:
        """Repeat the unfailed tasks likeliest to fail, since only a failure lowers a bound.

        Those are the ones with few passes so far, and that other models have failed.
        """
        wanted = {}
        for model in models:
            had = self.sample[model]
            tasks = [task for task in self._unfailed[model] if had[task] < self.repeats]
            tasks.sort(key=lambda task: had[task] / (self._failed_by[task] + 2))
            wanted[model] = {
                task: min(self.repeats, had[task] + 1 + had[task] // 20)  # Few rounds for any k.
                for task in tasks[:_TASKS_A_ROUND]
            }
        return self._ask(wanted)

    def _ask(self, wanted: Mapping[str, Mapping[str, int]]) -> Round:
        step: Round = {}
        for model, tasks in wanted.items():
            for task, repeats in tasks.items():
                if new := list(range(self.sample[model][task], repeats)):
                    step.setdefault(model, {})[task] = new
                    self.sample[model][task] = repeats
        return step

    def _promise(self, model: str) -> float | None:
        """The best that the model may still come to, where more is better. None if it is out."""
        if self.question == "pass_at_1":
            return self._estimates[model].value
        if not (most := len(self._unfailed[model])):
            return None
        return most if self.question == "dependable" else -self._estimates[model].value / most

    def _leaders(self) -> list[str]:
        # Rounded, so that the order of adding up breaks no tie.
        known = {m: round(p, 12) for m in self.models if (p := self._promise(m)) is not None}
        best = max(known.values(), default=None)
        return [model for model, promise in known.items() if promise == best]

    def _doubtful(self, leaders: Sequence[str]) -> list[str]:
        """The models to measure further, because one may beat a leader by the tolerance."""
        pairs = [
            (leader, rival)
            for leader in leaders
            for rival in self.models
            if rival != leader and self._may_beat(rival, leader)
        ]
        unsure = {model for pair in pairs for model in pair if self._estimates[model].margin}
        return [model for model in self.models if model in unsure]

    def _may_beat(self, rival: str, leader: str) -> bool:
        if self.question == "dependable" or self._promise(rival) is None:
            return False
        theirs, ours = self._estimates[rival], self._estimates[leader]
        tolerance = TOLERANCE[self.question]
        if self.question == "pass_at_1":
            return theirs.value - ours.value + sqrt(theirs.margin**2 + ours.margin**2) > tolerance
        least = (theirs.value - theirs.margin) / len(self._unfailed[rival])
        return least * (1 + tolerance) < (ours.value + ours.margin) / len(self._unfailed[leader])

    def _to_full(self, model: str) -> float:
        """Times the variance of one repeat, that of the common repeats' mean about the full one."""
        return 1 / self._common[model] - 1 / self.repeats

    def _pass_rate(self, model: str) -> _Estimate:
        tasks = [list(task.values()) for task in self._passed[model].values() if task]
        rate = fsum(sum(task) / len(task) for task in tasks) / len(tasks)
        if self._common[model] == self.repeats:
            return _Estimate(rate, 0)
        z = -NormalDist().inv_cdf(self._tail)
        # As in Agresti and Coull's interval, so that repeats which happen to agree prove little.
        variance = variance_of_one_repeat(tasks)[0] + z**2 / 2 / self._common[model]
        return _Estimate(rate, z * sqrt(variance * self._to_full(model)) / len(tasks))

    def _full_cost(self, model: str) -> _Estimate | None:
        """From the common repeats alone: later ones follow a pass, which may cost more or less."""
        common = self._common[model]
        if (costs := self._costs(model, common)) is None:
            return None
        graded = self._passed[model].items()
        every = ([costs[task, n] for n in repeats if n < common] for task, repeats in graded)
        tasks = [task for task in every if task]
        scale = self.repeats * len(self.tasks) / len(tasks)
        cost = scale * fsum(fsum(task) / len(task) for task in tasks)
        if common == self.repeats:
            return _Estimate(cost, 0)
        variance, degrees = variance_of_one_repeat(tasks)
        if not degrees:
            return _Estimate(cost, inf)
        error = scale * sqrt(variance * self._to_full(model))
        # Trials that all cost the same so far leave the cost likely, but not certain.
        return _Estimate(cost, max(t_quantile(self._tail, degrees) * error, 1e-12))

    def _bounds(self, model: str) -> ModelBounds:
        most = len(self._unfailed[model])
        sure = sum(len(self._passed[model][t]) == self.repeats for t in self._unfailed[model])
        if self.question == "dependable":
            exact = sure == most
            return ModelBounds(low=sure, high=most, value=sure if exact else None, exact=exact)
        if self._lacking or model not in self._estimates:
            return ModelBounds()
        value, margin = self._estimates[model]
        low, high = max(0, value - margin), value + margin
        if self.question == "pass_at_1":
            return _rounded(low, min(1, high), value, exact=not margin)
        if not most:
            return ModelBounds(exact=True)
        if sure < most:
            return _rounded(low / most, high / sure if sure else inf, None, exact=False)
        return _rounded(low / most, high / most, value / most, exact=not margin)


def _rounded(low: float, high: float, value: float | None, *, exact: bool) -> ModelBounds:
    return ModelBounds(
        low=round(low, 9),
        high=None if high == inf else round(high, 9),
        value=value and round(value, 9),
        exact=exact,
    )


@cache
def _looks(first: int, repeats: int) -> list[int]:
    """Each about a third more than the last: 2, 3, 4, 6, 8, 11, 15, 20."""
    return [first, *_looks(ceil(first * 4 / 3), repeats)] if first < repeats else [repeats]
