"""What the stages of one run share."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from flows.params import Params
from flows.plan import Plan
from flows.running.workers import Workers
from flows.workspace import Workspace
from twentyfold.store.journal import Journal
from twentyfold.store.ledger import Ledger

T = TypeVar("T")


@dataclass
class Context:
    workspace: Workspace
    plan: Plan
    journal: Journal
    ledger: Ledger
    workers: Workers
    runner: asyncio.Runner
    said: set[str] = field(default_factory=set)

    def wait_for(self, work: Coroutine[object, object, T]) -> T:
        """Run on the one event loop that the suite belongs to."""
        return self.runner.run(work)

    def tell(self, message: str) -> None:
        """Print to standard error, once."""
        from flows.cli.output import note
        from twentyfold.report.text import printable

        if message not in self.said:
            self.said.add(message)
            note(printable(message))


@contextmanager
def open_context(root: Path, params: Params) -> Iterator[Context]:
    workspace, plan = Workspace(root), Plan(root, params)
    with ExitStack() as stack:
        stack.enter_context(workspace.locked())
        suite = plan.suite
        runner = stack.enter_context(asyncio.Runner())
        stack.callback(lambda: runner.run(suite.aclose()))
        journal = stack.enter_context(closing(workspace.journal(params)))
        workers = stack.enter_context(closing(Workers(root)))
        ledger = Ledger(journal, params.campaign, params.budget_usd)
        yield Context(workspace, plan, journal, ledger, workers, runner)
