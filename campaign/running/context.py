"""What the stages of one run share."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from twentyfold.campaign.running.scheduling.jobs import ShardResult, trial_workers
from twentyfold.campaign.running.scheduling.shards import Shards
from twentyfold.campaign.setup.params import Params, load_params
from twentyfold.campaign.setup.plan import Plan
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.campaign.spending.local_copy import sync_local_copy
from twentyfold.records.metrics import Metrics
from twentyfold.records.pins import Pins
from twentyfold.sandbox.pool import WorkerPool
from twentyfold.store.journal import Journal
from twentyfold.store.spending import Spending
from twentyfold.text.printable import note, printable

T = TypeVar("T")
RunCampaign = Callable[[Path, Params], Metrics]
"""How the floor above runs a whole campaign."""


@dataclass
class RunContext:
    workspace: Workspace
    plan: Plan
    journal: Journal
    spending: Spending
    workers: WorkerPool[ShardResult]
    runner: asyncio.Runner
    pins: Pins | None = None
    """Set once the pin stage has run."""
    shards: Shards | None = None
    """Those that are under way, which may have begun before the flow."""
    turn: threading.Lock = field(default_factory=threading.Lock)
    said: set[str] = field(default_factory=set)
    given_up: dict[str, str] = field(default_factory=dict)

    def wait_for(self, work: Coroutine[object, object, T]) -> T:
        """Run on the one event loop that the suite belongs to. Steps take turns at it."""
        with self.turn:
            return self.runner.run(work)

    def tell(self, message: str) -> None:
        """Print to standard error, once."""
        if message not in self.said:
            self.said.add(message)
            note(printable(message))


_open: dict[str, RunContext] = {}


def context_of(workspace: str) -> RunContext:
    """The run that this process has open in a workspace. A flow's steps are given only its path."""
    return _open[workspace]


@contextmanager
def open_context(root: Path, params: Params | None = None) -> Iterator[RunContext]:
    """Without `params`, this joins the run that is open there already, or reads params.yaml."""
    if params is None and str(root) in _open:
        yield _open[str(root)]
        return
    params = params or load_params(root)
    workspace, plan = Workspace(root), Plan(root, params)
    with ExitStack() as stack:
        stack.enter_context(workspace.locked())
        suite = plan.suite
        runner = stack.enter_context(asyncio.Runner())
        stack.callback(lambda: runner.run(suite.aclose()))
        journal = stack.enter_context(closing(workspace.journal(params)))
        stack.callback(sync_local_copy, root, journal)
        workers = stack.enter_context(closing(trial_workers(root)))
        spending = Spending(workspace.ledger(journal), params.campaign)
        _open[str(root)] = RunContext(workspace, plan, journal, spending, workers, runner)
        stack.callback(_open.pop, str(root))
        yield _open[str(root)]
