"""The `choice` part of metrics.json: what a campaign with `choose` knows, and what it saved."""

from typing import Literal, TypeAlias

from twentyfold.schema import Record

Question: TypeAlias = Literal["dependable", "pass_at_1", "cost_per_dependable_task"]


class ModelBounds(Record):
    """Where the full campaign would put one model's figure. Null is no bound on that side."""

    low: float | None = None
    high: float | None = None
    value: float | None = None
    """The figure if it is `exact`, or else an estimate where there is a sound one."""
    exact: bool = False


class ChoiceFigures(Record):
    question: Question
    unsettled_because: str | None
    exact: bool
    """The full campaign would choose the same. If not, the choice is within `tolerance` of its
    best, with 95% confidence."""
    tolerance: float
    """A difference in pass@1, or a share of the cost per dependable task."""
    models: dict[str, ModelBounds]
    trials: int = 0
    trials_in_full: int = 0
    bill_usd: float | None = None
    bill_in_full_usd: float | None = None
    """An estimate: each trial not played is taken to cost the mean of its task's trials."""


def first_repeats(question: Question, repeats: int) -> int:
    """What every model plays of every task. An error of pass@1 can be told only from two."""
    return min(repeats, 2 if question == "pass_at_1" else 1)
