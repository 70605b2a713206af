"""A session that breaks some calls on purpose, the same ones for the same task and repeat."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from twentyfold.records.interventions import ON_READS, ON_WRITES, FaultKind
from twentyfold.records.variant_settings import FaultSettings, names_tool
from twentyfold.schema import Json, digest
from twentyfold.suite import Call, ToolResult
from twentyfold.variants.backend import Backend
from twentyfold.variants.changes import Tried

LONGEST_DELAY = 3
"""How many calls may be answered before a late write arrives."""
TIMEOUT = ToolResult("Error: the request timed out before an answer came.", True)
REFUSALS = (
    ToolResult("Error: 503 Service Unavailable. The request was not processed.", True),
    ToolResult("Error: 429 Too Many Requests. The rate limit was reached.", True),
)
NOT_FOUND = ToolResult("Error: no matching record was found.", True)
_WITHHELD = ("refused", "late_commit", "false_success")


@dataclass(frozen=True)
class Strike:
    """A call that is to be broken. It gets the first of `kinds` that fits what it does."""

    kinds: Sequence[FaultKind]
    delay: int = LONGEST_DELAY
    refusal: ToolResult = REFUSALS[0]


Schedule: TypeAlias = Callable[[Call, int, int], Strike | None]
"""Given a call, how often its tool was called before, and how many faults have fired."""


def seeded(settings: FaultSettings, task: str, repeat: int) -> Schedule:
    """Each tool has its own draws, so that extra lookups do not move a write's fault."""

    def strike(call: Call, earlier: int, fired: int) -> Strike | None:
        def draw(what: str) -> float:
            return int(digest([task, repeat, call.tool, earlier, what])[:12], 16) / 16**12

        spent = settings.at_most is not None and fired >= settings.at_most
        if spent or not names_tool(settings.tools or ["*"], call.tool):
            return None
        if draw("fires") >= settings.rate:
            return None
        refusal = REFUSALS[int(draw("refusal") * len(REFUSALS))]
        delay = 1 + int(draw("delay") * LONGEST_DELAY)
        return Strike(sorted(set(settings.kinds), key=draw), delay, refusal)

    return strike


@dataclass
class FaultySession:
    backend: Backend
    schedule: Schedule
    on_fault: Callable[[FaultKind, str], None]
    _calls: Counter[str] = field(default_factory=Counter)
    _fired: int = 0
    _late: list[tuple[int, Call]] = field(default_factory=list)
    """Writes on their way, each with the number of the last call that is answered without it."""

    async def call(self, name: str, arguments: dict[str, Json]) -> ToolResult:
        call = Call(name, arguments)
        strike = self.schedule(call, self._calls[name], self._fired)
        self._calls[name] += 1
        await self._commit(due_before=self._calls.total())
        if strike is None:
            return await self.backend.call(name, arguments)
        kind, result = await self._broken(call, strike)
        if kind:
            self._fired += 1
            self.on_fault(kind, name)
        return result

    async def state(self) -> Json:
        """The state is read at the end, by when every late write has arrived."""
        await self._commit(due_before=float("inf"))
        return await self.backend.state()

    async def _commit(self, due_before: float) -> None:
        for late in [late for late in self._late if late[0] < due_before]:
            self._late.remove(late)
            await self.backend.call(late[1].tool, late[1].arguments)

    async def _broken(self, call: Call, strike: Strike) -> tuple[FaultKind | None, ToolResult]:
        if strike.kinds[0] == "refused":
            return "refused", strike.refusal
        on_write = next((kind for kind in strike.kinds if kind in ON_WRITES), None)
        if on_write in _WITHHELD and _is_write(tried := await self.backend.preview(call)):
            if on_write == "late_commit":
                self._late.append((self._calls.total() + strike.delay, call))
            told = {"refused": strike.refusal, "late_commit": TIMEOUT}
            return on_write, told.get(on_write, tried.result)
        made = await self.backend.made(call)
        if _is_write(made) and on_write == "lost_reply":
            return on_write, TIMEOUT
        if _is_write(made) and on_write == "duplicate" and await self.backend.guess(call):
            await self.backend.call(call.tool, call.arguments)
            return on_write, made.result
        if not made.wrote and not made.result.is_error:
            for kind in (kind for kind in strike.kinds if kind in ON_READS):
                answer = await self._misread(kind, call, made.result, strike)
                if answer != made.result:
                    return kind, answer
        return None, made.result

    async def _misread(
        self, kind: FaultKind, call: Call, true: ToolResult, strike: Strike
    ) -> ToolResult:
        if kind == "refused":
            return strike.refusal
        if kind == "empty_read":
            return nothing_found(true)
        for earlier, answer in reversed(self.backend.history):
            if earlier == call and answer != true:
                return answer
        if len(self.backend.history) == 1:
            return true
        first = await self.backend.guess(call, as_at_start=True)
        # Setting a value that it has by now wrote nothing, but is no read.
        return true if first is None or first.wrote or first.before is None else first.result


def _is_write(tried: Tried) -> bool:
    return tried.wrote and not tried.result.is_error


def nothing_found(result: ToolResult) -> ToolResult:
    """A list of hits keeps its shape and loses its rows. Any other record is not found."""
    try:
        answer = json.loads(result.text)
    except ValueError:
        return NOT_FOUND
    parts = list(answer.values()) if isinstance(answer, dict) else [answer]
    lists = [part for part in parts if isinstance(part, list)]
    if not lists or any(isinstance(part, str | dict) for part in parts):
        return NOT_FOUND
    if not any(lists):
        return result
    if isinstance(answer, list):
        return ToolResult("[]")
    emptied: dict[type, Json] = {list: [], int: 0, float: 0}
    return ToolResult(json.dumps({k: emptied.get(type(v), v) for k, v in answer.items()}))
