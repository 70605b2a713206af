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
from twentyfold.store.journal import TrialKey
from twentyfold.store.spending import Reservation, Spending

P = ParamSpec("P")
T = TypeVar("T")
REPORT_SECONDS = 0.5


class BudgetGuard:
    def __init__(self, spending: Spending, meter: Meter, budgeted: bool) -> None:
        self.stopped: str | None = None
        """Why no more work may start."""
        self._spending = spending
        self._meter = meter
        self._budgeted = budgeted
        self._airborne: dict[str, Reservation] = {}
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
        self, account: str, trial_key: TrialKey, repeat: int, requests: list[Request]
    ) -> Reservation | None:
        """Wait for the budget to allow one more flight; None if it never will."""
        reservation = Reservation(uuid.uuid4().hex, account, trial_key, repeat, requests)
        async with self._queues.setdefault(account, asyncio.Lock()):
            while not self.stopped:
                self._landed.clear()
                try:
                    if await self.off_loop(self._spending.admit, reservation):
                        self._airborne[reservation.id] = reservation
                        return reservation
                    await asyncio.wait_for(self._landed.wait(), 0.25)
                except TimeoutError:
                    continue  # Another worker's flight may have landed.
                except Stopped as stop:
                    self.stop(str(stop))
        return None

    async def land(
        self,
        reservation: Reservation,
        record: Callable[[sa.Connection, Decimal | None], None],
        *,
        finished: bool,
    ) -> None:
        usd = self._meter.paid(reservation.requests)
        if usd is None and self._budgeted:
            self.stop(
                "budget_usd cannot be kept, because a reply came without token usage. "
                "Use an endpoint that reports it, or remove budget_usd."
            )
        land = partial(self._spending.land, finished=finished, record=lambda db: record(db, usd))
        del self._airborne[reservation.id]
        self._reported.pop(reservation.id, None)
        await self.off_loop(land, reservation, usd)
        self._landed.set()

    @asynccontextmanager
    async def reporting(self, endpoints: Endpoints) -> AsyncIterator[None]:
        """While open, spending is saved and rate limits are shared with the other workers."""

        async def keep_reporting() -> None:
            while True:
                await asyncio.sleep(REPORT_SECONDS)
                await self._report()
                shared = await self.off_loop(self._spending.share_pauses, endpoints.pauses())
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
        self._reported.update(
            (reservation.id, len(reservation.requests)) for reservation in changed
        )
        if airborne:
            await self.off_loop(self._spending.report, airborne, changed, self._meter)
