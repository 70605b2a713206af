"""The campaign's flow. Prefect conducts, and DVC remembers which stages are fresh."""

from pathlib import Path

from prefect import flow

from twentyfold.campaign.context import open_context
from twentyfold.campaign.publishing.dvc_stages import DvcStages
from twentyfold.flows.steps import judge, pin, price, report, trials
from twentyfold.metrics import Metrics


@flow(name="campaign", persist_result=False)
def campaign(workspace: str = ".") -> Metrics:
    """Run the campaign in a workspace's params.yaml, or continue it."""
    root = Path(workspace).absolute()
    with open_context(root) as run:
        stages, here = DvcStages(root), str(root)
        pin(here)
        for model in run.plan.agents:
            if run.plan.owed(model, run.journal) or stages.stale(f"trials@{model}"):
                trials(here, model)
            if stages.stale(f"judge@{model}"):
                judge(here, model)
            if stages.stale(f"price@{model}"):
                price(here, model)
        if stages.stale("report"):
            report(here)
        return run.workspace.results.metrics()
