"""One process's spending: each request goes into the ledger, and only within the budget."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, closing

from twentyfold.campaign.setup.plan import Plan
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.campaign.spending.entries import Entries, asked_tier, meter, owner
from twentyfold.campaign.spending.local_copy import sync_local_copy
from twentyfold.campaign.spending.sharing import catch_up
from twentyfold.errors import BadInput
from twentyfold.llm.probe import ProbeResult, Sample, probe
from twentyfold.llm.settings import ModelSettings
from twentyfold.records.ledger import Exchange, LedgerEntry, Purpose, current_trial
from twentyfold.records.messages import Chat, Request, Role
from twentyfold.store.budget_guard import NO_USAGE, BudgetedChat, BudgetGuard
from twentyfold.store.budget_rules import Reservation
from twentyfold.store.journal import nano
from twentyfold.store.ledger import Ledger
from twentyfold.store.spending import Spending
from twentyfold.store.writer import JournalWriter

_JUDGE_PROMPT_TOKENS = 1000
_LATEST = 200
_Terms = Callable[[Reservation], Reservation]


class Books:
    def __init__(
        self, plan: Plan, ledger: Ledger, purpose: Purpose, job: str | None = None
    ) -> None:
        self.writer = JournalWriter(ledger.database)
        self.spending = Spending(ledger, plan.params.campaign)
        budget, setting = plan.params.budget_usd, plan.params.budget_setting
        self.guard = BudgetGuard(self.spending, self.writer, budget, setting, job)
        self.chats: dict[str, BudgetedChat] = {}
        """By their place in params.yaml."""
        self._plan, self._ledger = plan, ledger
        self._entries = Entries(plan, purpose, self.guard.worker)
        self._uncounted = False
        self._last_cost: dict[tuple[Role | None, str], int] = {}
        self._dearest_report = 0
        self._rubrics: dict[str, int] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Books"]:
        async with aclosing(self.writer), self.guard.keeping_books():
            if self.guard.budget is not None:
                read = self.writer.read(self._ledger.latest, self.spending.campaign, _LATEST)
                for entry in reversed(await read):
                    if entry.basis != "unanswered":
                        self._last_cost[entry.role, entry.model_id] = nano(entry.payable_usd) or 0
            yield self

    @asynccontextmanager
    async def record(self, exchange: Exchange) -> AsyncIterator[None]:
        """The `Recorder` that `Endpoints` takes."""
        request, begun = exchange.request, self._entries.sending(exchange)
        ended: LedgerEntry | None = None
        try:
            # On disk before it is sent, so that a kill cannot hide it.
            await self.writer.submit(lambda connection: self._ledger.send(connection, begun))
            sent = time.monotonic()
            try:
                yield
            finally:
                stated = request.billed_usd
                ended = self._entries.end(
                    begun,
                    request,
                    seconds=round(time.monotonic() - sent, 3),
                    request_id=exchange.request_id,
                    reply_id=exchange.reply_id,
                    billed_usd=exchange.gateway_usd if stated is None else stated,
                )
        finally:
            self.writer.submit(lambda connection: self._ledger.settle(connection, begun.id, ended))
            self.guard.book(ended.payable_usd if ended else None)

    def record_reported(self, model: str, requests: Sequence[Request]) -> None:
        """Those of an own agent's requests that did not pass through us, and that it told of."""
        own = (request for request in requests if request.role == "agent" and not request.uses)
        made = (self._entries.reported(model, request) for request in own)
        if entries := [entry for entry in made if entry]:
            self.writer.submit(lambda connection: self._ledger.append(connection, entries))
            for entry in entries:
                self.guard.book(entry.payable_usd)
                self._uncounted |= entry.payable_usd is None
            paid = sum(nano(entry.payable_usd) or 0 for entry in entries)
            self._dearest_report = max(self._dearest_report, paid)

    def capped(
        self,
        chat: Chat,
        settings: ModelSettings,
        role: Role,
        place: str,
        terms: _Terms = lambda asked: asked,
    ) -> Chat:
        """`chat`, held back at the budget. It fits `Participants`' `through`."""
        if place not in self.chats:
            self.chats[place] = self._budgeted(chat, settings, role, place, terms)
        return self.chats[place]

    async def probe(
        self, settings: ModelSettings, role: Role, place: str, samples: Sequence[Sample] = ()
    ) -> ProbeResult:
        def through(chat: Chat) -> Chat:
            if place in self._plan.rates.unpriced():  # Its check is what tells the user so.
                return chat
            return self._budgeted(chat, settings, role, place, lambda asked: asked)

        return await probe(settings, role, place, samples, self.record, through)

    def _budgeted(
        self, chat: Chat, settings: ModelSettings, role: Role, place: str, terms: _Terms
    ) -> BudgetedChat:
        budgeted = BudgetedChat(
            chat,
            self.guard,
            meter(self._plan, owner(place), settings.model),
            role,
            settings.max_output_tokens,
            asked_tier(settings),
            lambda asked: asked if asked.urgent else terms(asked._replace(keep=self._keep())),
        )
        budgeted.cost_before = self._last_cost.get((role, settings.model), 0)
        return budgeted

    def why_not_start(self) -> str | None:
        """Whether a trial that cannot be set aside would only be cut off."""
        if self.guard.budget is None:
            return None
        if self._uncounted or any(chat.unmetered for chat in self.chats.values()):
            return NO_USAGE
        step = self._dearest_report + sum(chat.costs.highest for chat in self.chats.values())
        is_spent = self.guard.has_refused or self.guard.left < max(1, step)
        return self.guard.exhausted if is_spent else None

    def _keep(self) -> int:
        """What judging the current trial will probably cost."""
        judge, trial = self.chats.get("judge"), current_trial.get()
        if judge is None or trial is None:
            return 0
        if not self._rubrics:
            self._rubrics = {task.id: len(task.rubrics) for task in self._plan.suite.tasks}
        return self._rubrics.get(trial[0], 0) * judge.reservation(_JUDGE_PROMPT_TOKENS).likely


def require_rates(plan: Plan, places: Sequence[str]) -> None:
    if plan.params.budget_usd is None:
        return
    if unpriced := [place for place in plan.rates.unpriced() if place in places]:
        raise BadInput(
            f"{unpriced[0]}: budget_usd cannot be kept without its rates. "
            "Give it a `price`, or remove budget_usd."
        )


@asynccontextmanager
async def open_books(plan: Plan, purpose: Purpose) -> AsyncIterator[Books]:
    """For a command that spends outside a run."""
    workspace = Workspace(plan.root)
    with closing(await asyncio.to_thread(workspace.journal, plan.params)) as journal:
        ledger = workspace.ledger(journal)
        if plan.params.budget_usd is not None:
            await asyncio.to_thread(catch_up, workspace, journal, ledger)
        try:
            async with Books(plan, ledger, purpose).open() as books:
                yield books
        finally:
            sync_local_copy(plan.root, journal)
