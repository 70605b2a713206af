"""Show how a model's trials are going, from the journal, so it works for a cluster too."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from twentyfold.campaign.context import RunContext
from twentyfold.errors import JournalError

_PLAIN_SECONDS = 10


class _Watch:
    def __init__(self, context: RunContext, model: str, owed: int) -> None:
        plan = context.plan
        self.name = f"{model} (scripted)" if plan.is_scripted(model) else model
        self._context, self._model, self._owed = context, model, owed
        self._after = context.journal.last_attempt()
        self._began = time.monotonic()
        free = [f"models.{name}" for name in plan.agents if plan.is_scripted(name)]
        self._unpriced = any(place not in free for place in plan.rates.unpriced())

    def status(self) -> tuple[int, str]:
        context, params = self._context, self._context.plan.params
        tally = context.journal.tally(params.campaign, self._model, self._after)
        ended = tally.done + tally.errors
        most = "at most " if params.stop_on_failure else ""
        parts = [f"{ended:,} of {most}{self._owed:,} trials"]
        if tally.graded:
            by_state = " on state" if params.judge != "none" and not params.stop_on_failure else ""
            parts.append(f"{tally.passed / tally.graded:.0%} passing{by_state}")
        parts.append(f"{tally.errors:,} errors")
        spent = context.spending.spent()
        budget = "" if params.budget_usd is None else f" of ${params.budget_usd:,}"
        if self._unpriced:
            parts.append(f"over ${spent:,.2f} spent" if spent else "spend unknown")
        else:
            parts.append(f"${spent:,.2f}{budget} spent")
        if 0 < ended < self._owed:
            left = (time.monotonic() - self._began) / ended * (self._owed - ended)
            parts.append(f"{most}{timedelta(seconds=round(left))} left")
        return ended, ", ".join(parts)


@contextmanager
def watching(context: RunContext, model: str, owed: int) -> Iterator[None]:
    """A live bar on a terminal, and a plain line every few seconds anywhere else."""
    watch, live = _Watch(context, model, owed), sys.stderr.isatty()
    columns = TextColumn(watch.name), BarColumn(20), TextColumn("{task.description}")
    bar = Progress(*columns, console=Console(stderr=True), disable=not live, auto_refresh=False)
    row = bar.add_task("", total=owed)
    over = threading.Event()

    def show() -> None:
        with suppress(JournalError):  # The workers report it.
            ended, text = watch.status()
            if live:
                bar.update(row, completed=ended, description=text, refresh=True)
            else:
                print(f"{watch.name}: {text}", file=sys.stderr, flush=True)

    def keep_showing() -> None:
        while not over.wait(0.5 if live else _PLAIN_SECONDS):
            show()

    thread = threading.Thread(target=keep_showing, daemon=True)
    if live:
        bar.start()
    show()
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        show()
        if live:
            bar.stop()
