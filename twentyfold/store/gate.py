"""Let paid work start only while the budget allows, and keep the journal told of its spending."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from decimal import Decimal
from functools import partial
from typing import ParamSpec, TypeVar

import sqlalchemy as sa

from twentyfold.costs import Meter
from twentyfold.errors import Stopped
from twentyfold.llm.client import Endpoints
from twentyfold.messages import Request
from twentyfold.store.journal import Series
from twentyfold.store.ledger import Flight, Ledger

P = ParamSpec("P")
T = TypeVar("T")
REPORT_SECONDS = 0.5


class Gate:
    def __init__(self, ledger: Ledger, meter: Meter, budgeted: bool) -> None:
        self.stopped: str | None = None
        """Why no more work may start."""
        self._ledger = ledger
        self._meter = meter
        self._budgeted = budgeted
        self._airborne: dict[str, Flight] = {}
        self._reported: dict[str, int] = {}
        self._queues: dict[str, asyncio.Lock] = {}
        self._landed = asyncio.Event()
        self._thread = ThreadPoolExecutor(1)

    async def off_loop(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a journal call without holding up other trials. Cancelling does not undo it."""
        done = asyncio.wrap_future(self._thread.submit(work, *args, **kwargs))
        return await asyncio.shield(done)

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason

    async def admit(
        self, account: str, series: Series, repeat: int, requests: list[Request]
    ) -> Flight | None:
        """Wait for the budget to allow one more flight; None if it never will."""
        flight = Flight(uuid.uuid4().hex, account, series, repeat, requests)
        async with self._queues.setdefault(account, asyncio.Lock()):
            while not self.stopped:
                self._landed.clear()
                try:
                    if await self.off_loop(self._ledger.admit, flight):
                        self._airborne[flight.id] = flight
                        return flight
                    await asyncio.wait_for(self._landed.wait(), 0.25)
                except TimeoutError:
                    continue  # Another worker's flight may have landed.
                except Stopped as stop:
                    self.stop(str(stop))
        return None

    async def land(
        self,
        flight: Flight,
        record: Callable[[sa.Connection, Decimal | None], None],
        *,
        finished: bool,
    ) -> None:
        usd = self._meter.paid(flight.requests)
        if usd is None and self._budgeted:
            self.stop(
                "budget_usd cannot be kept, because a reply came without token usage. "
                "Use an endpoint that reports it, or remove budget_usd."
            )
        land = partial(self._ledger.land, finished=finished, record=lambda db: record(db, usd))
        del self._airborne[flight.id]
        self._reported.pop(flight.id, None)
        await self.off_loop(land, flight, usd)
        self._landed.set()

    @asynccontextmanager
    async def reporting(self, endpoints: Endpoints) -> AsyncIterator[None]:
        """While open, spending is saved and rate limits are shared with the other workers."""

        async def keep_reporting() -> None:
            while True:
                await asyncio.sleep(REPORT_SECONDS)
                await self._report()
                shared = await self.off_loop(self._ledger.share_pauses, endpoints.pauses())
                for endpoint, until in shared.items():
                    endpoints.pause(endpoint, until)

        reporter = asyncio.create_task(keep_reporting())
        reporter.add_done_callback(self._stop_if_failed)
        try:
            yield
        finally:
            reporter.cancel()
            try:
                await self._report()
            finally:
                self._thread.shutdown()

    def _stop_if_failed(self, reporter: asyncio.Task[None]) -> None:
        if not reporter.cancelled():
            self.stop(str(reporter.exception()))

    async def _report(self) -> None:
        airborne = list(self._airborne.values())
        changed = [f for f in airborne if len(f.requests) != self._reported.get(f.id, 0)]
        self._reported.update((flight.id, len(flight.requests)) for flight in changed)
        if airborne:
            await self.off_loop(self._ledger.report, airborne, changed, self._meter)
