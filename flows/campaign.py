"""The campaign's flow. Prefect conducts, and DVC remembers which stages are fresh."""

from pathlib import Path

from prefect import flow

from twentyfold.campaign.results.publishing.dvc_stages import DvcStages
from twentyfold.campaign.running.context import open_context
from twentyfold.campaign.running.outstanding import Incomplete, outstanding
from twentyfold.campaign.running.stages.stale import stale_stages
from twentyfold.flows.steps import for_each, judge, pin, price, report
from twentyfold.flows.trials import owed_now, rounds_until_chosen, trials_of
from twentyfold.records.metrics import Metrics


@flow(name="campaign", persist_result=False)
def campaign(workspace: str = ".") -> Metrics:
    """Run the campaign in a workspace's params.yaml, or continue it.

    If trials are still owed at the end, it writes the result and then fails with the cause.
    """
    root = Path(workspace).absolute()
    with open_context(root) as run, DvcStages(root).recording() as done:
        pin(str(root))
        done.append("pin")
        stopped = rounds_until_chosen(run)
        owed = owed_now(run)
        stale = stale_stages(run, owed)
        if stale.trials:
            stopped = trials_of(run, stale.trials, owed, stopped)
            done += [f"trials@{model}" for model in stale.trials]
        done += for_each(run, judge, stale.judge)
        done += for_each(run, price, stale.price)
        report(str(root), stale.report)
        done += ["report"] if stale.report else []
        metrics = run.workspace.results.metrics()
    if not metrics.complete:
        causes = [f"{model} stopped early. {why}" for model, why in stopped.items()]
        raise Incomplete("\n".join([*causes, *outstanding(root, metrics)]))
    return metrics
