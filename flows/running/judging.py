"""A grader whose judge is paid from the campaign's budget, once for each question."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from flows.cast import Cast
from flows.plan import Plan
from judges.grader import SuiteGrader
from twentyfold.errors import TrialError, Trouble
from twentyfold.messages import Chat, Message, Request, Tool
from twentyfold.store.gate import Gate
from twentyfold.store.journal import Journal, Series
from twentyfold.store.ledger import JUDGE
from twentyfold.verdict import Judgement


class JournalMemory:
    def __init__(self, plan: Plan, model: str, journal: Journal) -> None:
        self._journal = journal
        self._meter = plan.card.meter(model)
        self._series = {task.id: series for task, series in plan.work(model)}
        self._asked: dict[tuple[str, int], dict[str, None]] = defaultdict(dict)

    def recall(self, task: str, repeat: int, key: str) -> Judgement | None:
        self._asked[task, repeat][key] = None
        known = self._journal.judgements(self._series[task], repeat, key)
        return next((judgement for judgement in known if judgement.answer is not None), None)

    def remember(self, judgement: Judgement) -> None:
        if judgement.requests:
            series, usd = self._series[judgement.task], self._meter.paid(judgement.requests)
            with self._journal.database.writing() as connection:
                self._journal.add_judgement(connection, series, judgement, usd)

    def used(self, task: str, repeat: int) -> list[Judgement]:
        """Every attempt at the questions that grading this trial asked."""
        keys = self._asked.pop((task, repeat), {})
        return [
            j for key in keys for j in self._journal.judgements(self._series[task], repeat, key)
        ]


@dataclass(frozen=True)
class _WithinBudget:
    chat: Chat
    gate: Gate
    series: Series

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        flight = await self.gate.admit(JUDGE, self.series, 0, [])
        if flight is None:
            raise TrialError(Trouble.INTERRUPTED, f"it was not asked. {self.gate.stopped}")
        try:
            return await self.chat.reply(messages, tools, flight.requests)
        finally:
            log += flight.requests
            await self.gate.land(flight, lambda connection, usd: None, finished=True)


def paid_grader(
    plan: Plan, model: str, cast: Cast, gate: Gate, memory: JournalMemory
) -> SuiteGrader:
    no_task = Series(plan.params.campaign, model, fingerprint="", task="")
    judge = cast.judge(memory, lambda chat: _WithinBudget(chat, gate, no_task))
    return SuiteGrader(plan.suite, judge)
