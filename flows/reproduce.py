"""The flow that derives a published result again."""

from pathlib import Path

from prefect import flow

from twentyfold.campaign.reproducing import reproduce as reproducing
from twentyfold.campaign.reproducing.record import Reproduction
from twentyfold.errors import CheckFailed
from twentyfold.flows.launch import run_campaign


@flow(name="reproduce", flow_run_name="{ref}", persist_result=False)
def reproduce(
    ref: str,
    workspace: str = ".",
    suite: str | None = None,
    python: str | None = None,
    live: bool = False,
    sample: int | None = None,
) -> Reproduction:
    """Fails unless the result holds. The parameters are those of `twentyfold reproduce`."""
    root, run = Path(workspace).absolute(), run_campaign if live else None
    found = reproducing.reproduce(root, ref, suite=suite, python=python, live=run, sample=sample)
    if not found.holds:
        raise CheckFailed(" ".join([*found.notes, found.conclusion]))
    return found
