"""Which stages a run must go through: those that DVC finds stale, and all that follow them."""

from collections.abc import Collection
from typing import NamedTuple

from twentyfold.campaign.results.publishing.dvc_stages import DvcStages
from twentyfold.campaign.running.context import RunContext

_FOR_A_MODEL = ("trials", "judge", "price")


class StaleStages(NamedTuple):
    """The models, for the stages that each has."""

    pin: bool
    trials: list[str]
    judge: list[str]
    price: list[str]
    report: bool


def stale_stages(context: RunContext, owing: Collection[str] = ()) -> StaleStages:
    """It asks DVC even if every model owes trials, so that a broken dvc.yaml shows before them."""
    models = context.plan.agents
    asked = [f"{stage}@{m}" for m in models if m not in owing for stage in _FOR_A_MODEL]
    found = DvcStages(context.workspace.root).stale("pin", *asked, *([] if owing else ["report"]))
    trials = [m for m in models if m in owing or f"trials@{m}" in found]
    judge = [m for m in models if m in trials or f"judge@{m}" in found]
    price = [m for m in models if m in judge or f"price@{m}" in found]
    return StaleStages("pin" in found, trials, judge, price, bool(price) or "report" in found)
