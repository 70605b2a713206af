"""Learn what a task's tools do by calling them on private backends, whatever they are named."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.records.messages import USERS_TOOL, Tool
from twentyfold.sandbox.calls import rehearse
from twentyfold.sandbox.guesses import Guesser, Named, is_identifier, values_in, values_in_answer
from twentyfold.suite import Baseline, Call, Session, Suite, Task, ToolResult
from twentyfold.variants.changes import Contents, Tried, contents, contents_of, records_in

T = TypeVar("T")
_GUESSES = 8
_MOST_KEPT = 20_000
_NO_SEARCH = (("no search", ()),)
"""A recorded search that fits none, so a tool that searches shows it without loading a model."""
_LEARNT: WeakKeyDictionary[Suite, dict[Hashable, tuple[asyncio.Lock, list[object]]]] = (
    WeakKeyDictionary()
)


async def once(suite: Suite, key: Hashable, learn: Callable[[], Awaitable[T]]) -> T:
    """All of a campaign's variants share what has been learnt about a task."""
    learnt = _LEARNT.setdefault(suite, {})
    lock, kept = learnt[key] = learnt.pop(key) if key in learnt else (asyncio.Lock(), [])
    if len(learnt) > _MOST_KEPT:
        del learnt[next(iter(learnt))]
    async with lock:
        if not kept:
            kept.append(await learn())
    return cast(T, kept[0])


@dataclass(frozen=True)
class ReferenceCall:
    call: Call
    result: ToolResult
    writes: bool
    rows: tuple[str, ...]
    """The `RowChange.place` of each row that it touches."""

    @property
    def is_agents(self) -> bool:
        return not self.call.tool.startswith(USERS_TOOL)


@dataclass(frozen=True)
class Route:
    """The task's reference, as it went."""

    calls: list[ReferenceCall]
    changes: dict[str, str]
    """For each row that it leaves changed, the line that `verify` would show."""


async def route_of(suite: Suite, task: Task) -> Route:
    async def learn() -> Route:
        steps, calls = await rehearse(suite, task), []
        states = [step.before for step in steps[:1]] + [step.after for step in steps]
        held = [contents_of(suite, state) for state in states]
        for step, before, after in zip(steps, held, held[1:], strict=False):
            tried = Tried(step.result, before, after)
            rows = tuple(change.place for change in tried.changes)
            calls.append(ReferenceCall(step.call, step.result, tried.wrote, rows))
        whole = Tried(ToolResult(""), held[0], held[-1]).changes if held else []
        return Route(calls, {change.place: str(change) for change in whole})

    return await once(suite, ("route", task.id), learn)


def _values_of(calls: Sequence[ReferenceCall]) -> list[Named]:
    """The latest first."""
    return [
        value
        for made in reversed(calls)
        for value in (*values_in(made.call.arguments), *values_in_answer(made.result.text))
    ]


def _start_values(suite: Suite, baseline: Baseline) -> list[Named]:
    return list(values_in(dict(records_in(suite, baseline.state) or {})))


async def lookups_of(suite: Suite, task: Task, baseline: Baseline) -> frozenset[str]:
    """The tools that were seen to answer without changing anything."""

    async def learn() -> frozenset[str]:
        route = (await route_of(suite, task)).calls
        writers = {made.call.tool for made in route if made.writes}
        found = {made.call.tool for made in route if not made.result.is_error} - writers
        guesser = Guesser([*_values_of(route), *_start_values(suite, baseline)], invents=True)
        left = [t for t in baseline.tools if t.name not in writers | found and not t.ends_trial]
        while left:
            async with suite.open(task, searches=list(_NO_SEARCH)) as session:
                with suppress(TrialError):  # So that there is something to look up.
                    for made in (made for made in route if made.writes):
                        await session.call(made.call.tool, made.call.arguments)
                held = await contents(suite, session)
                while left:
                    tool = left.pop(0)
                    try:
                        reads, held = await _reads(suite, session, held, guesser, tool)
                    except TrialError as error:  # A guess broke this backend, so take another.
                        found |= {tool.name} if error.kind is ErrorKind.SEARCH_OUTAGE else set()
                        break
                    found |= {tool.name} if reads else set()
        return frozenset(found)

    return await once(suite, ("lookups", task.id), learn)


async def _reads(
    suite: Suite, session: Session, held: Contents, guesser: Guesser, tool: Tool
) -> tuple[bool, Contents]:
    for call in guesser.calls(tool, 3 * _GUESSES):
        if not (await session.call(call.tool, call.arguments)).is_error:
            now = await contents(suite, session)
            return now == held, now
    return False, held


@dataclass(frozen=True)
class Witness:
    """A lookup whose answer tells whether a write has been made."""

    call: Call
    needs_reply: bool
    """It is of no use after a timeout, for want of an id that only the write's reply gives."""
    gained: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    """Both say how often a value is in the answer once the write has been made."""

    def shows_write(self, answer: ToolResult) -> bool:
        now = _tally(answer)
        if self.gained:
            return not answer.is_error and any(now[v] >= n for v, n in self.gained.items())
        return any(now[value] <= count for value, count in self.lost.items())


def _tally(answer: ToolResult) -> Counter[str]:
    return Counter(() if answer.is_error else map(json.dumps, values_in_answer(answer.text)))


class _Wrote(Exception):
    """What was taken for a lookup changed the records."""


async def witnesses_of(suite: Suite, task: Task, baseline: Baseline) -> dict[int, Witness]:
    """By their place in the reference, the writes that some lookup can confirm."""

    async def learn() -> dict[int, Witness]:
        route = (await route_of(suite, task)).calls
        if not any(made.writes for made in route):
            return {}
        answers = (fact.answer for fact in task.facts)
        told = " ".join([task.opening, task.user_context, *answers, *task.user_says])
        start = _start_values(suite, baseline)
        known = [(n, v) for n, v in start if isinstance(v, str) and len(v) > 3 and v in told]
        lookups = await lookups_of(suite, task, baseline)
        search = _Search(route, known, [tool for tool in baseline.tools if tool.name in lookups])
        while True:
            try:
                async with suite.open(task) as session:
                    return await search.run(suite, session)
            except _Wrote:
                continue

    return await once(suite, ("witnesses", task.id), learn)


@dataclass
class _Search:
    """A lookup's arguments are only such values as the agent has heard or read by then."""

    route: Sequence[ReferenceCall]
    known: list[Named]
    tools: list[Tool]
    banned: set[str] = field(default_factory=set)
    one_by_one: bool = False
    """Reading the state is the dear part, so it follows each lookup only once one has written."""

    async def run(self, suite: Suite, session: Session) -> dict[int, Witness]:
        found = {}
        for index, made in enumerate(self.route):
            if not (made.writes and made.is_agents):
                await session.call(made.call.tool, made.call.arguments)
                continue
            fresh, candidates = self._candidates(index)
            before = await self._answers(suite, session, candidates)
            await session.call(made.call.tool, made.call.arguments)
            after = await self._answers(suite, session, candidates)
            later = {v for c in self.route[index + 1 :] for _, v in values_in(c.call.arguments)}
            for call, was, now in zip(candidates, before, after, strict=True):
                if was == now:
                    continue
                uses_reply = any(value in fresh for _, value in values_in(call.arguments))
                hides_id = bool((fresh & later) - {v for _, v in values_in_answer(now.text)})
                again = await session.call(call.tool, call.arguments)
                witness = _witness(call, uses_reply or hides_id, was, now, again)
                if witness and (index not in found or not witness.needs_reply):
                    found[index] = witness
                    if not witness.needs_reply:
                        break
        return found

    def _candidates(self, index: int) -> tuple[set[object], list[Call]]:
        """The ids that only the write's reply gives, and the lookups that may show the write."""
        write = self.route[index]
        known = [*values_in(write.call.arguments), *_values_of(self.route[:index]), *self.known]
        replied = [(n, v) for n, v in values_in_answer(write.result.text) if is_identifier(n)]
        fresh = {value for _, value in replied} - {value for _, value in known}
        reads = [m for m in self.route if m.is_agents and not (m.writes or m.result.is_error)]
        calls = [made.call for made in reads]
        for guesser in (Guesser(known), Guesser([*replied, *values_in(write.call.arguments)])):
            calls += [call for tool in self.tools for call in guesser.calls(tool, _GUESSES)]
        distinct = {repr(call): call for call in calls if call.tool not in self.banned}
        return fresh, list(distinct.values())

    async def _answers(self, suite: Suite, session: Session, calls: list[Call]) -> list[ToolResult]:
        held, answers = await contents(suite, session), []
        for call in calls:
            try:
                answers.append(await session.call(call.tool, call.arguments))
                wrote = self.one_by_one and await contents(suite, session) != held
            except TrialError:
                wrote = True
            if wrote:
                self.banned.add(call.tool)
                self.one_by_one = False
                raise _Wrote
        if not self.one_by_one and await contents(suite, session) != held:
            self.one_by_one = True
            raise _Wrote
        return answers


def _witness(
    call: Call, needs_reply: bool, was: ToolResult, now: ToolResult, again: ToolResult
) -> Witness | None:
    """What differs between two answers in a row, such as the time, is no evidence."""
    before, after = _tally(was), _tally(now) & _tally(again)
    gained = Counter({value: after[value] for value in after - before})
    lost = Counter({value: after[value] for value in before - after} if now == again else {})
    return Witness(call, needs_reply, gained, lost) if gained or lost else None
