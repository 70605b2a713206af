"""The budget's decisions. Amounts are in nanodollars, as in the journal."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Answer: TypeAlias = Literal["go", "wait", "stop"]

SURPRISE = 25
"""How many times the mean a cost may turn out to be without breaking the budget."""
GRACE = 1.04
"""Work that cannot be put off without loss, such as judging, may go this far past the budget."""
MARGIN = 1.25
"""On what the trials that models have been promised are expected to cost."""


class Commitment(NamedTuple):
    reserved: int = 0
    """The most that the requests under way may cost."""
    planned: int = 0
    """What it will probably cost to finish the trials that models have been promised."""
    live: int = 0
    """Trials under way."""


@dataclass
class Costs:
    """What one kind of thing has cost so far."""

    count: int = 0
    total: int = 0
    highest: int = 0

    def add(self, cost: int) -> None:
        self.count, self.total = self.count + 1, self.total + cost
        self.highest = max(self.highest, cost)

    @property
    def mean(self) -> int:
        return self.total // max(1, self.count)

    @property
    def worst_case(self) -> int:
        return max(self.highest, SURPRISE * self.mean)


class Reservation(NamedTuple):
    """What a request asks of the budget."""

    at_most: int
    likely: int
    keep: int = 0
    """What must be left afterwards, to judge its trial."""
    urgent: bool = False


def may_send(budget: int, spent: int, reserved: int, asked: Reservation) -> Answer:
    """Requests go side by side only while all could cost their worst. The last ones go singly."""
    limit = int(budget * GRACE) if asked.urgent else budget - asked.keep
    if spent + reserved + asked.at_most <= limit:
        return "go"
    if reserved:
        return "wait"
    return "go" if spent + max(1, asked.likely) <= limit else "stop"


def may_promise(
    left: int, own: Commitment, others: Commitment, cost: int | None, workers: int
) -> Answer:
    """Whether every model can have one more trial, which costs `cost` for all of them together.

    A fast model may so run ahead of a slow one only while the budget can pay for the slow one to
    catch up. Workers decide at the same time, so each takes only its share of what is free.
    """
    free = left - int(MARGIN * (own.planned + others.planned))
    if cost is not None and MARGIN * cost * workers <= free:
        return "go"
    if own.live or (others.live and cost is not None):
        return "wait"
    return "go" if left - own.planned - others.planned >= max(1, cost or 0) else "stop"


def may_start_unchecked(left: int, live: int, trials: Costs) -> bool:
    """For an agent whose requests we cannot hold back, a whole trial is what gets reserved."""
    return not live or (trials.count > 0 and (live + 1) * trials.worst_case <= left)
