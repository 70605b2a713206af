"""A grader whose judge is paid from the campaign's budget, once for each question."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from twentyfold.campaign.participants import Participants
from twentyfold.campaign.plan import Plan
from twentyfold.errors import ErrorKind, TrialError
from twentyfold.judges.grader import SuiteGrader
from twentyfold.messages import Chat, Message, Request, Tool
from twentyfold.store.budget_guard import BudgetGuard
from twentyfold.store.journal import Journal, TrialKey
from twentyfold.store.spending import JUDGE
from twentyfold.verdict import Judgement


class JournalMemory:
    def __init__(self, plan: Plan, model: str, journal: Journal) -> None:
        self._journal = journal
        self._meter = plan.rates.meter(model)
        self._trial_keys = {task.id: trial_key for task, trial_key in plan.work(model)}
        self._asked: dict[tuple[str, int], dict[str, None]] = defaultdict(dict)

    def recall(self, task: str, repeat: int, key: str) -> Judgement | None:
        self._asked[task, repeat][key] = None
        known = self._journal.judgements(self._trial_keys[task], repeat, key)
        return next((judgement for judgement in known if judgement.answer is not None), None)

    def remember(self, judgement: Judgement) -> None:
        if judgement.requests:
            trial_key, usd = self._trial_keys[judgement.task], self._meter.paid(judgement.requests)
            with self._journal.database.writing() as connection:
                self._journal.add_judgement(connection, trial_key, judgement, usd)

    def used(self, task: str, repeat: int) -> list[Judgement]:
        """Every attempt at the questions that grading this trial asked."""
        keys = self._asked.pop((task, repeat), {})
        return [
            j for key in keys for j in self._journal.judgements(self._trial_keys[task], repeat, key)
        ]


@dataclass(frozen=True)
class _WithinBudget:
    chat: Chat
    guard: BudgetGuard
    trial_key: TrialKey

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        reservation = await self.guard.admit(JUDGE, self.trial_key, 0, [])
        if reservation is None:
            raise TrialError(ErrorKind.INTERRUPTED, f"it was not asked. {self.guard.stopped}")
        try:
            return await self.chat.reply(messages, tools, reservation.requests)
        finally:
            log += reservation.requests
            await self.guard.land(reservation, lambda connection, usd: None, finished=True)


def paid_grader(
    plan: Plan, model: str, participants: Participants, guard: BudgetGuard, memory: JournalMemory
) -> SuiteGrader:
    no_task = TrialKey(plan.params.campaign, model, fingerprint="", task="")
    judge = participants.judge(memory, lambda chat: _WithinBudget(chat, guard, no_task))
    return SuiteGrader(plan.suite, judge)
