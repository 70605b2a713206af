"""An MCP client session with a tool server, in this process or behind a socket."""

import asyncio
import json
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import anyio
from mcp import Client, ClientSession, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from mcp.types.version import LATEST_MODERN_VERSION
from pydantic import ValidationError

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.records.messages import Tool
from twentyfold.sandbox import child_processes
from twentyfold.sandbox.framing import over_socket
from twentyfold.sandbox.schemas import for_agent
from twentyfold.sandbox.tool_results import ResultReader
from twentyfold.schema import Json
from twentyfold.suite import ToolResult

T = TypeVar("T")
_CALLERS_FAULT = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_READER = ResultReader()


class Connection:
    """A crashed or hung server raises TrialError; a tool that refuses gives an error result."""

    def __init__(
        self,
        session: ClientSession,
        timeout: float,
        lost: Callable[[str], TrialError],
        answered: Callable[[], bool],
    ) -> None:
        """`answered` says whether the latest error is the server's own, and not a proxy's."""
        self._session = session
        self.read_only: set[str] = set()
        """The tools that the server says only read, once they have been listed."""
        self._timeout = timeout
        self._lost = lost
        self._answered = answered

    async def tools(self, shape: Callable[[Json], Json] = for_agent) -> list[Tool]:
        return await self._await("tools/list", self._tools(shape))

    async def _tools(self, shape: Callable[[Json], Json]) -> list[Tool]:
        tools: list[Tool] = []
        page, cursors = None, set()
        while True:
            listed = await self._session.list_tools(params=page)
            tools += [
                Tool(name=t.name, description=t.description or "", parameters=shape(t.input_schema))
                for t in listed.tools
            ]
            self.read_only |= {
                t.name for t in listed.tools if t.annotations and t.annotations.read_only_hint
            }
            if not listed.next_cursor:
                return tools
            # A cursor is opaque, so it may stay the same while the pages go on.
            if (seen := (listed.next_cursor, *(t.name for t in listed.tools))) in cursors:
                raise self._lost("lists the same page of tools again and again")
            cursors.add(seen)
            page = types.PaginatedRequestParams(cursor=listed.next_cursor)

    async def call(
        self,
        name: str,
        arguments: dict[str, Json],
        read: ResultReader = _READER,
        *,
        flags_errors: bool = False,
    ) -> ToolResult:
        """With `flags_errors`, only what the server marks as an error is one."""
        result = await self._await(name, self._call(name, arguments, read.whole))
        return read(result, flags_errors=flags_errors)

    async def _call(
        self, name: str, arguments: dict[str, Json], whole: bool
    ) -> types.CallToolResult:
        # Not `call_tool`, which lists the tools again in every session to check output schemas.
        request = types.CallToolRequest(
            params=types.CallToolRequestParams(name=name, arguments=arguments)
        )
        try:
            return await self._session.send_request(request, types.CallToolResult)
        except MCPError as error:
            # The SDK raises a subclass for a timeout, a closed connection or a lost session.
            refused = type(error) is MCPError and error.code != types.PARSE_ERROR
            if error.code not in _CALLERS_FAULT and not (refused and self._answered()):
                raise
            text = f"Error: {error.message}"
            if error.data and whole:
                text += f" {json.dumps(error.data, ensure_ascii=False)}"
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    async def _await(self, what: str, answer: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await answer
        except TimeoutError:
            raise self._lost(f"did not answer {what} within {self._timeout:g} s") from None
        except (MCPError, anyio.BrokenResourceError, anyio.ClosedResourceError) as error:
            raise self._lost(f"failed during {what} ({error})") from None
        except ValidationError as error:
            flaw = error.errors()[0]
            place = ".".join(map(str, flaw["loc"]))
            problem = f"answered {what} with what MCP does not allow ({place}: {flaw['msg']})"
            raise self._lost(problem) from None
        except ValueError as error:  # The SDK has a limit on nesting.
            raise self._lost(f"gave an answer to {what} that cannot be read ({error})") from None


@asynccontextmanager
async def connect(
    server: Any,
    name: str,
    timeout: float,
    last_words: Callable[[], str] = str,
    answered: Callable[[], bool] | None = None,
) -> AsyncIterator[Connection]:
    """Connect to an in-process `mcp` server, a transport, or a socket to a stdio server.

    An exception from the body comes out as itself, not wrapped in the client's task groups.
    """

    def lost(what: str) -> TrialError:
        return TrialError(
            ErrorKind.TOOL_SERVER, f"tool server {name} {what}. {last_words()}".strip()
        )

    is_stdio = isinstance(server, socket.socket)
    target = over_socket(server) if is_stdio else server
    raised: Exception | None = None
    connected = False
    try:
        async with _session(target, timeout + 1) as session:
            connected = True
            try:
                yield Connection(session, timeout, lost, answered or (lambda: is_stdio))
            except Exception as error:
                raised = error
    except Exception as error:
        if not connected:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            raise lost(f"did not start ({cause})") from None
    if raised:
        raise raised


@asynccontextmanager
async def _session(target: Any, timeout: float) -> AsyncIterator[ClientSession]:
    if hasattr(target, "streamable_http_app"):
        # A server in this process speaks our own revision, so there is nothing to discover.
        async with Client(target, mode=LATEST_MODERN_VERSION, read_timeout_seconds=timeout) as own:
            yield own.session
        return
    async with (
        target as (read, write),
        ClientSession(read, write, read_timeout_seconds=timeout) as session,
    ):
        # The SDK would try discovery first, which older servers reject noisily or never answer.
        try:
            await session.initialize()
        except MCPError as refusal:
            if type(refusal) is not MCPError:  # A timeout, or a closed connection.
                raise
            try:
                await session.discover()  # From revision 2026-07-28 there is no handshake.
            except (MCPError, ValidationError):
                if refusal.code == types.UNSUPPORTED_PROTOCOL_VERSION:
                    raise
                raise refusal from None
        yield session


@asynccontextmanager
async def over_http(
    url: str, headers: Mapping[str, str], name: str, timeout: float
) -> AsyncIterator[Connection]:
    """The SDK reports an HTTP failure as a JSON-RPC error, so the status tells the two apart."""
    answered = False

    async def note(response: Any) -> None:
        nonlocal answered
        if response.request.method == "POST" and response.status_code != 202:
            kind = response.headers.get("content-type", "").lower()
            is_mcp = kind.startswith(("application/json", "text/event-stream"))
            answered = response.status_code == 200 and is_mcp

    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(create_mcp_http_client(dict(headers)))
        http.event_hooks["response"].append(note)
        transport = streamable_http_client(url, http_client=http)
        yield await stack.enter_async_context(
            connect(transport, name, timeout, answered=lambda: answered)
        )


def last_line(log: IO[bytes]) -> str:
    """The end of a server's error output, as a sentence for an error message."""
    log.seek(max(0, log.seek(0, 2) - 4000))
    lines = [line.strip() for line in log.read().decode(errors="replace").splitlines()]
    said = [line for line in lines if line]
    return f"It last said: {said[-1][:500]}" if said else ""


@asynccontextmanager
async def spawned(
    command: Sequence[str], env: Mapping[str, str], cwd: Path, name: str, timeout: float
) -> AsyncIterator[Connection]:
    """Start a stdio MCP server, in any language, for one session."""
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as log:
        try:
            process = child_processes.spawn(
                command, stdin=theirs, stdout=theirs, stderr=log, env=env, cwd=cwd
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise TrialError(
                ErrorKind.TOOL_SERVER, f"tool server {name} did not start ({error})."
            ) from None
        theirs.close()
        try:
            async with connect(ours, name, timeout, lambda: last_line(log)) as connection:
                yield connection
        finally:
            child_processes.end(process)
