"""A model's faults and remedies, as layers around a trial's session.

A call passes `approve`, then `retry`, then the faults, and then reaches the backend.
"""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace

from twentyfold.records.interventions import FaultKind, InjectedFault, Interventions
from twentyfold.records.messages import USERS_TOOL, Message, ToolCall
from twentyfold.records.trial import End, Trial
from twentyfold.records.variant_settings import Remedies
from twentyfold.sandbox.connection_slots import booking
from twentyfold.schema import Json
from twentyfold.secrets import redact
from twentyfold.suite import Baseline, Call, Session, Suite, Task, ToolResult
from twentyfold.variants import narrow, verify
from twentyfold.variants.approve import (
    Approver,
    ApprovingSession,
    RecordedApprover,
    harmless_call,
)
from twentyfold.variants.backend import Backend
from twentyfold.variants.changes import records_in
from twentyfold.variants.faults import FaultySession, Schedule
from twentyfold.variants.retry import RetryingSession

_FINISHING = ("done", "user_done", "no_user", "user_limit")


@dataclass(frozen=True)
class Variant:
    faults: Callable[[str, int], Schedule] | None = None
    """The schedule for a task and a repeat."""
    remedies: Remedies = field(default_factory=Remedies)
    approver: Approver | None = None
    offered: list[str] | None = None
    """What `narrow` left in a trial that is replayed."""

    def replaying(self, stored: Trial) -> "Variant":
        """Faults, retries and checks happen anew. Only the approver's words and the tools stay."""
        done = stored.interventions or Interventions()
        approver = RecordedApprover(iter(a.answer for a in done.approvals), stored.end)
        return replace(self, approver=approver, offered=done.offered)

    async def probe(self, task: Task, system: list[str], trial: Trial) -> None:
        if self.approver:
            await self.approver.decide(harmless_call(task, system, trial.messages), trial.requests)

    @asynccontextmanager
    async def open(
        self, suite: Suite, task: Task, baseline: Baseline, trial: Trial
    ) -> AsyncIterator["VariantSession"]:
        trial.interventions = done = Interventions(offered=self.offered)
        if self.remedies.narrow and done.offered is None:
            done.offered = await narrow.offered(self.remedies.narrow, suite, task, baseline)
        with booking(2):
            async with (
                suite.open(task, searches=trial.searches) as session,
                aclosing(Backend(suite, task, session, trial.searches)) as backend,
            ):
                yield VariantSession(self, backend, baseline, trial, done)


class VariantSession:
    def __init__(
        self,
        variant: Variant,
        backend: Backend,
        baseline: Baseline,
        trial: Trial,
        done: Interventions,
    ) -> None:
        self.backend, self.inner, self.done = backend, backend.session, done
        self._variant, self._baseline, self._trial = variant, baseline, trial
        session: Session = backend
        if variant.faults:
            session = FaultySession(backend, variant.faults(trial.task, trial.repeat), self._fault)
        if variant.remedies.retry:
            session = RetryingSession(session, backend, self._retry)
        if approve := variant.remedies.approve:
            assert variant.approver, "the campaign names one"
            session = ApprovingSession(
                session,
                backend,
                approve.tools,
                variant.approver,
                baseline.system,
                trial,
                baseline.history,
            )
        self._session = session

    async def call(self, name: str, arguments: dict[str, Json]) -> ToolResult:
        session = self.backend if name.startswith(USERS_TOOL) else self._session
        return await session.call(name, arguments)

    async def before_a_fatal_call(self, call: Call) -> None:
        if isinstance(self._session, ApprovingSession):
            await self._session.before_a_fatal_call(call)

    async def state(self) -> Json:
        state = await self._session.state()
        if self.done.faults or self.done.retries:
            self.done.reached = [m for made in self.backend.history for m in _as_messages(*made)]
        return state

    async def before_the_end(self, end: End) -> Message | None:
        """What `verify` shows the agent, once, in place of an ending that it could still mend."""
        if not self._variant.remedies.verify or self.done.postponed_end or end not in _FINISHING:
            return None
        self.done.postponed_end = end
        states = self._baseline.state, await self.state()
        text = verify.notice(*(records_in(self.backend.suite, state) for state in states))
        return Message(role="user", text=redact(text), notice=True)

    def _fault(self, kind: FaultKind, tool: str) -> None:
        at = len(self._trial.messages)
        self.done.faults.append(InjectedFault(kind=kind, tool=tool, message=at))

    def _retry(self) -> None:
        self.done.retries += 1


def _as_messages(call: Call, result: ToolResult) -> tuple[Message, Message]:
    made = ToolCall(id="call", name=call.tool, arguments=redact(json.dumps(call.arguments)))
    answer = Message(
        role="tool", call_id=made.id, text=redact(result.text), is_error=result.is_error
    )
    return Message(role="assistant", calls=[made]), answer
