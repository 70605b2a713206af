"""Run a campaign: what comes before the Prefect flow, and whether the flow is needed at all."""

from pathlib import Path
from urllib.parse import urlsplit

from flows.params import Params
from flows.running.pipeline import Pipeline
from flows.running.prefect_server import Server
from flows.workspace import Workspace
from twentyfold.errors import BadInput
from twentyfold.llm.settings import is_loopback
from twentyfold.metrics import Metrics


def run_campaign(workspace: Path, params: Params) -> Metrics:
    """Continue the campaign, or do nothing if it is finished. Inside a flow, this is a subflow."""
    pipeline = Pipeline(workspace)
    with Workspace(workspace).locked(), Server(workspace) as server:
        _check_cluster(params, server)
        from flows.stages import pin, trials
        from flows.stages.context import open_context

        with open_context(workspace, params) as context:
            pins = pin.prepare(context)
            owing = pin.owing(context)
            if owing:
                trials.warm_up(context, owing[0])
            pin.write(context, pins)
            per_model = [f"{s}@{m}" for m in params.models for s in ("trials", "judge", "price")]
            if owing or pipeline.stale(*per_model, "report"):
                from flows.running.flow import run_flow

                server.connect()
                run_flow(context, pipeline, pins, wait_for_server=server.is_ours)
            else:
                pipeline.record("pin")
                context.tell("Nothing to do: every trial is done and the results are up to date.")
    return Workspace(workspace).results.metrics()


def _check_cluster(params: Params, server: Server) -> None:
    host = urlsplit("//" + (params.dask_scheduler or "localhost").rpartition("//")[2]).hostname
    if server.is_ours and not is_loopback(host or ""):
        raise BadInput(
            "dask_scheduler: workers on other machines cannot reach a Prefect server on this one's "
            "loopback. Set PREFECT_API_URL to a server that they can reach."
        )
