"""An MCP client session with a tool server, in this process or behind a socket."""

import asyncio
import json
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.shared.message import SessionMessage

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.messages import Tool
from twentyfold.sandbox import lifeline
from twentyfold.sandbox.schemas import for_agent
from twentyfold.schema import Json
from twentyfold.suite import ToolResult

T = TypeVar("T")
MAX_MESSAGE_BYTES = 1 << 28
_CALLERS_FAULT = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


class Connection:
    """A crashed or hung server raises TrialError; a tool that refuses gives an error result."""

    def __init__(self, client: Client, timeout: float, lost: Callable[[str], TrialError]) -> None:
        self._session = client.session
        self._timeout = timeout
        self._lost = lost

    async def tools(self, shape: Callable[[Json], Json] = for_agent) -> list[Tool]:
        tools: list[Tool] = []
        page = None
        while True:
            listed = await self._await("tools/list", self._session.list_tools(params=page))
            tools += [
                Tool(
                    name=t.name,
                    description=t.description or "",
                    parameters=shape(t.input_schema),
                )
                for t in listed.tools
            ]
            if not listed.next_cursor:
                return tools
            page = types.PaginatedRequestParams(cursor=listed.next_cursor)

    async def call(
        self, name: str, arguments: dict[str, Json], *, flags_errors: bool = False
    ) -> ToolResult:
        """With `flags_errors`, only what the server marks as an error is one."""
        result = await self._await(name, self._call(name, arguments))
        text = "\n".join(p.text for p in result.content if isinstance(p, types.TextContent))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content)
        return ToolResult(text, result.is_error or (not flags_errors and is_error_payload(text)))

    async def _call(self, name: str, arguments: dict[str, Json]) -> types.CallToolResult:
        # Not `call_tool`, which lists the tools again in every session to check output schemas.
        request = types.CallToolRequest(
            params=types.CallToolRequestParams(name=name, arguments=arguments)
        )
        try:
            return await self._session.send_request(request, types.CallToolResult)
        except MCPError as error:
            if error.code not in _CALLERS_FAULT:
                raise
            refusal = types.TextContent(text=f"Error: {error.message}")
            return types.CallToolResult(content=[refusal], is_error=True)

    async def _await(self, what: str, answer: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await answer
        except TimeoutError:
            raise self._lost(f"did not answer {what} within {self._timeout:g} s") from None
        except (MCPError, anyio.BrokenResourceError, anyio.ClosedResourceError) as error:
            raise self._lost(f"failed during {what} ({error})") from None


def is_error_payload(text: str) -> bool:
    """Many servers report a failure as an ordinary result: `{"error": ...}`."""
    if '"error"' not in text[:200]:
        return False
    try:
        payload = json.loads(text)
    except ValueError:
        return False
    if not isinstance(payload, dict):
        return False
    failed_status = payload.get("status") == "error" and "id" not in payload
    return failed_status or (bool(payload.get("error")) and len(payload) <= 3)


@asynccontextmanager
async def connect(
    server: Any, name: str, timeout: float, last_words: Callable[[], str] = str
) -> AsyncIterator[Connection]:
    """Connect to an in-process `mcp` server, a URL, a transport, or a socket to a stdio server.

    An exception from the body comes out as itself, not wrapped in the client's task groups.
    """

    def lost(what: str) -> TrialError:
        return TrialError(
            ErrorKind.TOOL_SERVER, f"tool server {name} {what}. {last_words()}".strip()
        )

    target = _over_socket(server) if isinstance(server, socket.socket) else server
    # "legacy" skips a discovery probe that 1.x servers reject noisily.
    mode = "auto" if hasattr(server, "streamable_http_app") else "legacy"
    raised: Exception | None = None
    connected = False
    try:
        async with Client(target, mode=mode, read_timeout_seconds=timeout + 1) as client:
            connected = True
            try:
                yield Connection(client, timeout, lost)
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
async def _over_socket(sock: socket.socket) -> AsyncIterator[tuple[Any, Any]]:
    """MCP's stdio framing, a JSON message a line, on our end of the server's stdin and stdout."""
    reader, writer = await asyncio.open_unix_connection(sock=sock, limit=MAX_MESSAGE_BYTES)
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](16)
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](16)

    async def read() -> None:
        with to_client, suppress(OSError, ValueError, anyio.BrokenResourceError):
            while line := await reader.readline():
                with suppress(ValueError):  # A stray print() is not a message.
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await to_client.send(SessionMessage(message))

    async def write() -> None:
        with from_client:
            async for sent in from_client:
                text = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                writer.write(text.encode() + b"\n")

    pumps = [asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        yield incoming, outgoing
    finally:
        for pump in pumps:
            pump.cancel()
        writer.close()
        incoming.close()
        outgoing.close()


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
            process = lifeline.spawn(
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
            lifeline.end(process)
