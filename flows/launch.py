"""Start the campaign's flow, if anything is to be done. Trials play while the server starts."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.campaign.status.run_keys import seems_finished
from twentyfold.errors import BadInput, Stopped
from twentyfold.flows.server import Server
from twentyfold.records.metrics import Metrics

if TYPE_CHECKING:
    from twentyfold.campaign.running.context import RunContext
    from twentyfold.campaign.setup.params import Params


@contextmanager
def head_start(root: Path, *, fresh: bool) -> Iterator[Server | None]:
    """For a process that has just begun, if there seems to be work. A wrong guess only costs time.

    The server starts first, as it takes the longest by far.
    """
    workspace = Workspace(root)
    is_set_up = (root / "params.yaml").exists() and (root / ".dvc").exists()
    if not is_set_up or (not fresh and seems_finished(workspace)):
        yield None
        return
    with workspace.locked(), Server(root) as server:
        from twentyfold.campaign.running.scheduling.jobs import warm_workers

        with warm_workers():
            yield server


def run_campaign(
    workspace: Path,
    params: "Params",
    on_start: "Callable[[RunContext], None] | None" = None,
    *,
    anew: bool = False,
    in_this_run: bool = False,
    server: Server | None = None,
) -> Metrics:
    """Continue the campaign, or do nothing if it is finished.

    Inside a flow this is a subflow, unless its steps are to be `in_this_run`.
    With `anew`, a finished campaign draws those agents again whose changes we cannot see.
    """
    from twentyfold.campaign.results.publishing.dvc_stages import DvcStages
    from twentyfold.campaign.running.context import open_context
    from twentyfold.campaign.running.stages import pin, trials
    from twentyfold.campaign.running.stages.stale import stale_stages
    from twentyfold.campaign.setup.dependencies.unseen import draw_unseen_afresh

    root = workspace.absolute()
    stages = DvcStages(root)
    with Workspace(root).locked(), ExitStack() as stack:
        server = server or stack.enter_context(closing(Server(root)))
        _check_cluster(params, server)
        context = stack.enter_context(open_context(root, params))
        if anew:
            draw_unseen_afresh(context.plan)
        pin.run(context)
        if on_start:
            on_start(context)
        if owed := trials.owed_by(context):
            server.start()
        jobs = trials.warm_up(context, owed) if owed and not params.dask_scheduler else []
        stale = stale_stages(context, owed)
        if stale.report:
            server.start()
            if not (in_this_run or server.is_ours):  # A run that has begun goes on without it.
                server.connect()
            if jobs and not params.choose:
                context.shards = stack.enter_context(trials.begin(context, owed, jobs))
            _run_flow(context, server, in_this_run)
        else:
            if stale.pin:
                stages.record("pin")
            context.tell("Nothing to do: every trial is done and the results are up to date.")
    return Workspace(root).results.metrics()


def _run_flow(context: "RunContext", server: Server, in_this_run: bool) -> None:
    import httpx

    from twentyfold.campaign.running.outstanding import Incomplete
    from twentyfold.campaign.running.stages.stale import stale_stages
    from twentyfold.flows.campaign import campaign

    if server.is_ours and not in_this_run:
        server.connect()
    try:
        with suppress(Incomplete):
            (campaign.fn if in_this_run else campaign)(str(context.workspace.root))
    except httpx.HTTPError as error:
        lost = f"Prefect's server was lost during the run ({type(error).__name__})"
        if stale_stages(context).report:
            raise Stopped(f"{lost}. Run again to continue.") from None
        context.tell(f"{lost}, so its record is incomplete. The result is written.")
    else:
        server.hand_over(last_step="report")


def _check_cluster(params: "Params", server: Server) -> None:
    from twentyfold.llm.settings import is_loopback

    host = urlsplit("//" + (params.dask_scheduler or "localhost").rpartition("//")[2]).hostname
    if server.is_ours and not is_loopback(host or ""):
        raise BadInput(
            "dask_scheduler: workers on other machines cannot reach a Prefect server on this one's "
            "loopback. Set PREFECT_API_URL to a server that they can reach."
        )
