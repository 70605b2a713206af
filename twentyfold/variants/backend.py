"""A trial's backend, and what a call does or would do to it."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TypeVar

from twentyfold.schema import Json, digest
from twentyfold.suite import Call, Session, Suite, Task, ToolResult
from twentyfold.variants.changes import Tried, contents
from twentyfold.variants.copies import Copies, Copy

T = TypeVar("T")


async def with_a_second_try(attempt: Callable[[], Awaitable[T | None]]) -> T | None:
    """A copy may also die by chance, which a replay would not repeat."""
    first = await attempt()
    return await attempt() if first is None else first


@dataclass
class Backend:
    """A session that remembers its calls, since making them again is how it is copied."""

    suite: Suite
    task: Task
    session: Session
    searches: list[Json]
    history: list[tuple[Call, ToolResult]] = field(default_factory=list)
    history_hash: str = ""

    def __post_init__(self) -> None:
        self._copies = Copies(self.suite, self.task)

    async def call(self, name: str, arguments: dict[str, Json]) -> ToolResult:
        result = await self.session.call(name, arguments)
        self.history.append((Call(name, arguments), result))
        self.history_hash = digest([self.history_hash, repr(self.history[-1])])
        return result

    async def state(self) -> Json:
        return await self.session.state()

    async def made(self, call: Call) -> Tried:
        """Really make the call, and see what it does."""
        before = await contents(self.suite, self.session)
        result = await self.call(call.tool, call.arguments)
        return Tried(result, before, await contents(self.suite, self.session))

    async def preview(self, call: Call) -> Tried:
        """What the call would do now."""
        async with self.copy() as copy:
            return await copy.tried(call)

    async def guess(self, call: Call, *, as_at_start: bool = False) -> Tried | None:
        """What a call that the agent has not asked for would do. None if it breaks the backend."""

        async def attempt() -> Tried | None:
            async with self.copy(as_at_start=as_at_start) as copy:
                return await copy.guessed(call)

        return await with_a_second_try(attempt)

    def copy(self, *, as_at_start: bool = False) -> AbstractAsyncContextManager[Copy]:
        if as_at_start:
            return self._copies.after((), [])
        return self._copies.after(self.history, self.searches)

    async def aclose(self) -> None:
        await self._copies.aclose()
