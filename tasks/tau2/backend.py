"""Our side of the bridge: tau2-bench is imported once, and forked for each session."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import datetime

import orjson

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.records import delta
from twentyfold.records.arguments import parse_arguments
from twentyfold.records.messages import USERS_TOOL, Message, Tool, ToolCall
from twentyfold.records.trial import with_actions
from twentyfold.sandbox.connection import Connection
from twentyfold.sandbox.forks import Process, ServerProgram, Surroundings
from twentyfold.schema import Json
from twentyfold.suite import ToolResult

_AGENTS_TOOL = "agent."


async def order(
    connection: Connection, name: str, trouble: ErrorKind = ErrorKind.TOOL_SERVER, **given: Json
) -> Json:
    """Call one of the bridge's own tools."""
    result = await connection.call(f"bridge.{name}", given, flags_errors=True)
    if result.is_error:
        raise TrialError(trouble, f"tau2-bench raised {result.text[:1000]} (in `{name}`)")
    return orjson.loads(result.text)


class Tau2Backend:
    def __init__(self, program: ServerProgram, samples: Mapping[str, dict[str, Json]]) -> None:
        """`samples` has, for each domain, the arguments that start one of its tasks."""
        self._program = program
        self._samples = samples
        self._imported: Process | None = None
        self._importing = asyncio.Lock()
        self._records: dict[str, Json] = {}

    @asynccontextmanager
    async def fork(self, clock: datetime | None = None) -> AsyncIterator[Connection]:
        async with self._importing:
            if not (self._imported and self._imported.alive):
                self.close()
                self._imported = await self._import()
        async with self._imported.fork(Surroundings(clock)) as connection:
            yield connection

    @asynccontextmanager
    async def session(
        self, start: dict[str, Json], clock: datetime | None = None
    ) -> AsyncIterator["Tau2Session"]:
        async with self.fork(clock) as connection:
            await order(connection, "start", **start)
            yield Tau2Session(connection, self._records[start["domain"]])

    async def _import(self) -> Process:
        process = Process(self._program)
        async with process.session(Surroundings(None), keep=True) as connection:
            for domain, sample in self._samples.items():
                self._records[domain] = await order(connection, "load", **sample)
        await process.obstacle()  # None counts: an environment is all in memory.
        return process

    def close(self) -> None:
        if self._imported:
            self._imported.close()
            self._imported = None


class Tau2Session:
    def __init__(self, connection: Connection, records: Json) -> None:
        self._connection = connection
        self._records = records
        self._executed: list[ToolCall] = []

    async def call(self, name: str, arguments: dict[str, Json]) -> ToolResult:
        self._executed.append(_call(name, arguments))
        tool = name if name.startswith(USERS_TOOL) else _AGENTS_TOOL + name
        return await self._connection.call(tool, arguments, flags_errors=True)

    async def state(self) -> Json:
        return delta.apply(self._records, await order(self._connection, "state"))

    async def checkpoint(self) -> Callable[[], Awaitable[bool]]:
        await order(self._connection, "checkpoint")

        async def rewind() -> bool:
            await order(self._connection, "rewind")
            return True

        return rewind

    def executed(self, messages: list[Message]) -> list[ToolCall] | None:
        written = [
            _call(USERS_TOOL * (message.role == "user") + call.name, parse_arguments(call))
            for message in with_actions(messages)
            for call in message.calls
        ]
        return None if written == self._executed else self._executed

    async def prompt(self) -> str:
        return str(await order(self._connection, "prompt"))

    async def tools(self) -> list[Tool]:
        listed = await self._connection.tools(dict)
        return [t.model_copy(update={"name": t.name.removeprefix(_AGENTS_TOOL)}) for t in listed]

    async def expected(self) -> Json:
        """Make the reference calls, and give the state that they leave."""
        return delta.apply(self._records, await order(self._connection, "expected"))


def _call(name: str, arguments: Json) -> ToolCall:
    return ToolCall(id="", name=name, arguments=orjson.dumps(arguments).decode())
