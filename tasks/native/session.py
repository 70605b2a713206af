"""One trial's backend: a copy of the seed, the task's rows, and an MCP session with the tools."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from twentyfold.errors import BadInput, TrialError
from twentyfold.records.messages import Message, Tool
from twentyfold.sandbox.schemas import for_agent
from twentyfold.sandbox.sql import Database, DatabaseSource, ScriptError, cause, lost
from twentyfold.sandbox.sql_tools import tool_server
from twentyfold.sandbox.sqlite import snapshot
from twentyfold.schema import Json
from twentyfold.secrets import redact_records
from twentyfold.suite import ToolResult
from twentyfold.tasks.native.domain import Domain
from twentyfold.tasks.native.history import play_history
from twentyfold.tasks.native.module_state import PrivateModules
from twentyfold.tasks.native.task import NativeTask

if TYPE_CHECKING:
    from twentyfold.sandbox.connection import Connection


@dataclass(frozen=True)
class NativeSession:
    domain: Domain
    database: Database
    ours: "Connection | None"
    """To the domain's Python tools."""
    theirs: "Connection | None"
    """To the domain's own server."""
    timeout: float
    is_in_the_suite: Callable[[str], bool]
    modules: PrivateModules | None
    history: list[Message] = field(default_factory=list)
    """The task's history, with the results that its calls had here."""

    async def tools(self) -> list[Tool]:
        servers = filter(None, [self.theirs, self.ours])
        shape = partial(for_agent, faithful=self.domain.behaviour.faithful_schemas)
        return list({t.name: t for server in servers for t in await server.tools(shape)}.values())

    async def call(self, name: str, arguments: dict[str, Json]) -> ToolResult:
        server = self.ours if name in self.domain.tools else self.theirs or self.ours
        assert server
        read = self.domain.layout.read_result
        result = await server.call(name, arguments, read, flags_errors=server is self.ours)
        self.database.ensure_alive()
        return result

    async def checkpoint(self) -> Callable[[], Awaitable[bool]] | None:
        """Only a database can be restored, and neither a server's memory nor the tools' own."""
        modules = self.modules
        if self.theirs or not modules or not (restore := await self.database.run(snapshot)):
            return None

        async def rewind() -> bool:
            return modules.are_as_copied() and await self.database.run(restore)

        return rewind

    def admit_agent(self) -> str:
        return self.database.admit_agent()

    async def dismiss_agent(self) -> None:
        await self.database.dismiss_agent()

    async def state(self) -> Mapping[str, Json]:
        try:
            async with asyncio.timeout(self.timeout):
                state = await self.database.run(self.domain.layout.read_state)
        except TrialError:
            raise
        except Exception as error:  # Each driver has its own.
            raise lost(cause(error) or f"no answer within {self.timeout:g} s") from None
        if self.domain.behaviour.strikes_records:
            state = redact_records(state, self.is_in_the_suite)
        return state


@asynccontextmanager
async def open_session(
    task: NativeTask,
    backend: DatabaseSource,
    clock: datetime | None,
    timeout: float,
    *,
    watches_application: bool = False,
) -> AsyncIterator[NativeSession]:
    from twentyfold.sandbox.connection import connect  # Reading a suite does not need MCP.

    domain, outline = task.domain, task.domain.outline
    guests = outline.server.settings.connections if outline.server else 0
    state = domain.module_state
    modules = PrivateModules(state, watches_application=watches_application) if state else None
    async with AsyncExitStack() as stack:
        try:
            database = await stack.enter_async_context(backend.clone(domain.template, guests))
        except ScriptError as error:
            raise _blame_schema(domain, error) from None
        ids = await database.run(task.set_up)
        ours = theirs = None
        if domain.tools:
            tables, read = domain.layout.metadata.tables, domain.layout.read_result
            own = modules.copy_of if modules else None
            server = tool_server(domain.tools, tables, database, clock, ids, read, own)
            ours = await stack.enter_async_context(connect(server, outline.name, timeout))
        if outline.server:
            started = outline.server.start(outline.name, database.environment, clock, timeout)
            theirs = await stack.enter_async_context(started)
        session = NativeSession(domain, database, ours, theirs, timeout, task.spells_out, modules)
        session.history.extend(await play_history(task, session))
        yield session
    if modules:  # So that no trial is graded that may have seen another's change.
        modules.refuse_changes()


def _blame_schema(domain: Domain, error: ScriptError) -> BadInput:
    outline, source = domain.outline, domain.outline.settings.schema_
    if not isinstance(source, str):
        return outline.document.error(["schema"], f"{error}. Dump it to a file, and correct that.")
    return BadInput(
        f"{outline.folder / source}{f':{error.line}' if error.line else ''}: {error}. "
        "Correct it, or choose the database it is written for with suite.postgres_url_env."
    )
