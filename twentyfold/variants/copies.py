"""Private copies of a trial's backend, on which a call can be tried first.

A copy is made by making the trial's calls again. So that a long trial need not do that for each
call, its copy is kept, and taken back to where it last was in step. One that cannot go back is used
again if it has made no other calls than the trial's own, and else made anew.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, runtime_checkable

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.sandbox.connection_slots import booking
from twentyfold.sandbox.ids import new_ids, with_ids
from twentyfold.schema import Json
from twentyfold.suite import Call, Session, Suite, Task, ToolResult
from twentyfold.variants.changes import Tried, contents

CALLS_WORTH_KEEPING = 8
"""A kept copy doubles a live trial's memory, and fewer calls than this are quickly made again."""

History: TypeAlias = Sequence[tuple[Call, ToolResult]]
Rewind: TypeAlias = Callable[[], Awaitable[bool]]


@runtime_checkable
class HasCheckpoints(Protocol):
    async def checkpoint(self) -> Rewind | None:
        """A way back to all that the session now holds, to be taken once, before the next one.

        It returns False, and changes nothing, if it cannot get there.
        """
        ...


@dataclass
class Copy:
    """It takes and gives the ids of the original, whichever its own server handed out."""

    suite: Suite
    session: Session
    searches: list[Json]
    sound: bool = True
    """False while a call is unanswered, and so for good once one has failed."""
    _renamed: dict[str, str] = field(default_factory=dict)
    _followed: int = 0
    _ahead: list[tuple[Call, ToolResult]] = field(default_factory=list)
    """The calls that were tried since it last followed the original."""
    _rewind: Rewind | None = None

    async def catch_up(self, history: History, *, is_kept: bool) -> bool:
        """Whether it is now as a fresh backend would be after these calls."""
        news, ahead, self._ahead = history[self._followed :], self._ahead, []
        if self._rewind and await self._rewind():
            ahead = []
        # By their text, since 1, 1.0 and True are equal.
        if repr([call for call, _ in ahead]) != repr([call for call, _ in news[: len(ahead)]]):
            return False
        for number, (call, original) in enumerate(news):
            own = ahead[number][1] if number < len(ahead) else await self._call(call)
            self._renamed |= new_ids(original.text, own.text)
        self._followed = len(history)
        if is_kept and isinstance(self.session, HasCheckpoints):
            self._rewind = await self.session.checkpoint()
        return True

    async def _call(self, call: Call) -> ToolResult:
        text, self.sound = json.dumps(call.arguments, ensure_ascii=False), False
        result = await self.session.call(call.tool, json.loads(with_ids(text, self._renamed)))
        self.sound = True
        return result

    async def tried(self, call: Call) -> Tried:
        before = await contents(self.suite, self.session)
        try:
            result = await self._call(call)
        except TrialError as error:
            if error.kind is not ErrorKind.SEARCH_OUTAGE:
                raise
            # A replay has only the searches that the trial itself made. A search writes nothing.
            return Tried(ToolResult("", is_error=True))
        self._ahead.append((call, result))
        back = {new: old for old, new in self._renamed.items()}
        result = ToolResult(with_ids(result.text, back), result.is_error)
        return Tried(result, before, await contents(self.suite, self.session))

    async def guessed(self, call: Call) -> Tried | None:
        """A call that is ours, so the agent must not be blamed if it crashes or hangs: None."""
        try:
            return await self.tried(call)
        except TrialError as error:
            if error.kind is not ErrorKind.TOOL_SERVER:
                raise
            self.sound = False
            return None


class Copies:
    """One trial's copies, of which at most one is open."""

    def __init__(self, suite: Suite, task: Task) -> None:
        self._suite, self._task = suite, task
        self._copy: Copy | None = None
        self._holder: asyncio.Task[None] | None = None
        self._released = asyncio.Event()

    @asynccontextmanager
    async def after(self, history: History, searches: list[Json]) -> AsyncIterator[Copy]:
        """A backend that has made these calls, and no others."""
        is_kept, is_reusable = len(history) >= CALLS_WORTH_KEEPING, False
        try:
            if copy := self._copy:
                copy.searches += searches[len(copy.searches) :]
            if not (copy and is_kept and await copy.catch_up(history, is_kept=True)):
                await self.aclose()
                copy = await self._open(list(searches))
                await copy.catch_up(history, is_kept=is_kept)
            yield copy
            is_reusable = is_kept and copy.sound
        finally:
            if not is_reusable:
                await self.aclose()

    async def aclose(self) -> None:
        holder, copy, self._holder, self._copy = self._holder, self._copy, None, None
        self._released.set()
        if holder:
            if copy is None:  # The trial was cancelled while its copy was opening.
                holder.cancel()
            await holder

    async def _open(self, searches: list[Json]) -> Copy:
        """A session must be left by the task that entered it, and calls may come from any."""
        opened: asyncio.Future[Copy] = asyncio.get_running_loop().create_future()
        released = self._released = asyncio.Event()

        async def hold() -> None:
            with booking(0):
                async with self._suite.open(self._task, searches=searches) as session:
                    opened.set_result(Copy(self._suite, session, searches))
                    await released.wait()

        holder = self._holder = asyncio.create_task(hold())
        either: list[asyncio.Future[Any]] = [opened, holder]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if holder.done():
            await self.aclose()  # It raises why the backend did not open.
        self._copy = opened.result()
        return self._copy
