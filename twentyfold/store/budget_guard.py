"""Let a request go only while the budget allows it."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from decimal import Decimal

import sqlalchemy as sa

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.records.costs import Meter
from twentyfold.records.messages import Chat, Message, Request, Role, Tool, Usage
from twentyfold.records.tokens import tokens
from twentyfold.store.budget_rules import Answer, Commitment, Costs, Reservation, may_send
from twentyfold.store.journal import nano
from twentyfold.store.spending import Spending
from twentyfold.store.writer import JournalWriter
from twentyfold.text import numbers

SYNC_SECONDS = 0.5
_USUAL_OUTPUT_LIMIT = 4096
NO_USAGE = (
    "budget_usd cannot be kept, because a reply came without token usage, or on a service tier "
    "with no price. Use an endpoint that reports usage, set `tier_factors`, or remove budget_usd."
)


class OverBudget(TrialError):
    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.INTERRUPTED, message)


class BudgetGuard:
    """One for each process that pays. They learn of each other through the journal."""

    def __init__(
        self,
        spending: Spending,
        writer: JournalWriter,
        budget: Decimal | None,
        setting: str,
        job: str | None = None,
    ) -> None:
        self.budget = nano(budget)
        self.has_refused = False
        self.others = Commitment()
        self.commitment: Callable[[], Commitment] = Commitment
        """What this worker plans, for the others to know."""
        self.on_change: Callable[[], None] = lambda: None
        self._spending = spending
        self._writer = writer
        self._setting = setting
        self._job = job
        self.worker = f"{job or 'command'} {uuid.uuid4().hex[:20]}"
        """Also its session in the ledger."""
        self._spent = self._since_sync = self._reserved = 0
        self._waiting: list[tuple[Reservation, asyncio.Future[None]]] = []
        self._due = asyncio.Event()

    @property
    def left(self) -> int:
        return (self.budget or 0) - self._spent

    @property
    def exhausted(self) -> str:
        spent, budget = (numbers.usd(Decimal(n or 0) / 10**9) for n in (self._spent, self.budget))
        return (
            f"{self._setting}: {spent} of the {budget} that it allows this campaign is spent, and "
            "the rest would not pay for more. Raise it and run again to continue."
        )

    def book(self, usd: Decimal | None) -> None:
        """Count an entry that is on its way to the ledger."""
        self._spent += nano(usd) or 0
        self._since_sync += nano(usd) or 0

    @asynccontextmanager
    async def reserving(self, asked: Reservation) -> AsyncIterator[None]:
        """Wait until the budget allows a request. Raises OverBudget if it never will."""
        allowed = asyncio.get_running_loop().create_future()
        self._waiting.append((asked, allowed))
        self._due.set()
        try:
            await allowed
            yield
        finally:
            if allowed.done() and not allowed.cancelled() and not allowed.exception():
                self._reserved -= asked.at_most
                self._due.set()

    @asynccontextmanager
    async def keeping_books(self) -> AsyncIterator[None]:
        async def keep_syncing() -> None:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(SYNC_SECONDS):
                        await self._due.wait()
                await self._sync()

        if job := self._job:
            self._writer.submit(lambda connection: self._spending.take_over(connection, job))
        await self._sync()
        syncing = asyncio.create_task(keep_syncing())
        try:
            yield
        finally:
            syncing.cancel()
            self.commitment = Commitment
            await self._sync()

    async def _sync(self) -> None:
        """Read what was spent, and answer the waiting requests, in one transaction."""
        self._due.clear()
        waiting, self._waiting = self._waiting, []
        self._since_sync = 0
        own = self.commitment()._replace(reserved=self._reserved)
        if self.budget is None:
            return
        asked = [reservation for reservation, _ in waiting]
        try:
            spent, self.others, answers = await self._writer.submit(
                lambda connection: self._decide(connection, own, asked)
            )
        except Exception as error:  # Nothing may be paid for that cannot be kept.
            for _, allowed in waiting:
                if not allowed.done():
                    allowed.set_exception(error)
            return
        self._spent = spent + self._since_sync
        later = []
        for (reservation, allowed), answer in zip(waiting, answers, strict=True):
            if allowed.done():
                continue
            if answer == "go":
                self._reserved += reservation.at_most
                allowed.set_result(None)
            elif answer == "stop":
                self.has_refused = True
                allowed.set_exception(OverBudget(self.exhausted))
            else:
                later.append((reservation, allowed))
        self._waiting[:0] = later
        self.on_change()

    def _decide(
        self, connection: sa.Connection, own: Commitment, asked: list[Reservation]
    ) -> tuple[int, Commitment, list[Answer]]:
        assert self.budget is not None
        spent, others = self._spending.standing(connection, self.worker)
        reserved, answers = own.reserved, list[Answer]()
        for reservation in asked:
            answers.append(may_send(self.budget, spent, reserved + others.reserved, reservation))
            reserved += reservation.at_most * (answers[-1] == "go")
        self._spending.commit_to(connection, self.worker, own._replace(reserved=reserved))
        return spent, others, answers


class BudgetedChat:
    """A model whose requests are held back at the budget."""

    def __init__(
        self,
        chat: Chat,
        guard: BudgetGuard,
        meter: Meter,
        role: Role,
        output_limit: int | None,
        tier: str | None,
        terms: Callable[[Reservation], Reservation],
    ) -> None:
        """`terms` may change what a request asks for."""
        self.costs = Costs()
        self.cost_before = 0
        """What its last request cost in an earlier process."""
        self.unmetered = False
        self._chat = chat
        self._guard = guard
        self._meter = meter
        self._role = role
        self._output_limit = output_limit or _USUAL_OUTPUT_LIMIT
        self._tier = tier
        self._terms = terms
        self._first = asyncio.Lock()

    def reservation(self, prompt_tokens: int) -> Reservation:
        def cost(usage: Usage) -> int:
            request = Request(role=self._role, usage=usage, service_tier=self._tier)
            return nano(self._meter.paid([request])) or 0

        # Text may take twice the tokens that its length suggests, and be written to the cache.
        worst = cost(Usage(cache_write=2 * prompt_tokens + 1, output=self._output_limit))
        likely = self.costs.highest or max(self.cost_before, cost(Usage(input=prompt_tokens + 1)))
        return Reservation(max(worst, self.costs.worst_case), likely, urgent=self._role == "judge")

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        if self._guard.budget is None:
            return await self._measured(messages, tools, log)
        if not self.costs.count:
            async with self._first:  # Until it has answered once, we know nothing of its costs.
                if not self.costs.count:
                    return await self._checked(messages, tools, log)
        return await self._checked(messages, tools, log)

    async def _checked(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        asked = self._terms(self.reservation(tokens(messages, tools)))
        if self.unmetered:
            raise OverBudget(NO_USAGE)
        async with self._guard.reserving(asked):
            return await self._measured(messages, tools, log)

    async def _measured(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        seen = len(log)
        try:
            return await self._chat.reply(messages, tools, log)
        finally:
            usd = self._meter.paid(log[seen:])
            self.unmetered |= usd is None
            if any(request.usage or not request.trouble for request in log[seen:]):
                self.costs.add(nano(usd) or 0)
