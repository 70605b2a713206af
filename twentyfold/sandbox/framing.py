"""MCP's stdio framing, a JSON message a line, on our end of a server's stdin and stdout."""

import asyncio
import json
import re
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp import types
from mcp.shared.message import SessionMessage

from twentyfold.schema import Json

MAX_MESSAGE_BYTES = 1 << 28
_MESSAGE = re.compile(r'(\[\s*)?\{\s*"(jsonrpc|id|result|error|method)"')
_SURROGATE = re.compile("[\ud800-\udfff]")


@asynccontextmanager
async def over_socket(sock: socket.socket) -> AsyncIterator[tuple[Any, Any]]:
    reader, writer = await asyncio.open_unix_connection(sock=sock, limit=MAX_MESSAGE_BYTES)
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](16)
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](16)
    asked: types.RequestId = 0

    async def read() -> None:
        with to_client, suppress(OSError, ValueError, anyio.BrokenResourceError):
            while line := await reader.readline():
                for message in _messages(line, asked):
                    await to_client.send(SessionMessage(message))

    async def write() -> None:
        nonlocal asked
        with from_client:
            async for sent in from_client:
                if isinstance(sent.message, types.JSONRPCRequest):
                    asked = sent.message.id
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


def _messages(line: bytes, asked: types.RequestId) -> Iterator[types.JSONRPCMessage]:
    """An answer that is passed over would leave the latest request, `asked`, waiting in vain."""
    try:
        found = [types.jsonrpc_message_adapter.validate_json(line, by_name=False)]
    except ValueError:
        found = list(_salvaged(line.decode(errors="replace"), asked))
    for message in found:
        if isinstance(message, types.JSONRPCError) and message.id is None:
            message.id = asked  # The server could not read the request.
        yield message


def _salvaged(line: str, asked: types.RequestId) -> Iterator[types.JSONRPCMessage]:
    """A batch, a message after a stray print(), or text cut inside an emoji, as JavaScript does."""
    if '"jsonrpc"' not in line:
        return
    position = 0
    while start := _MESSAGE.search(line, position):
        try:
            value, position = json.JSONDecoder().raw_decode(line, start.start())
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except ValueError:
            position = start.end()
            continue
        except RecursionError:
            yield _unreadable(asked)
            return
        for each in value if isinstance(value, list) else [value]:
            try:
                yield types.jsonrpc_message_adapter.validate_python(each, by_name=False)
            except ValueError:
                if _answers(each, asked):
                    yield _unreadable(asked)


def _answers(value: Json, asked: types.RequestId) -> bool:
    is_answer = isinstance(value, dict) and "jsonrpc" in value and "method" not in value
    return is_answer and value.get("id") in (asked, None)


def _unreadable(asked: types.RequestId) -> types.JSONRPCError:
    error = types.ErrorData(code=types.PARSE_ERROR, message="its answer is not valid JSON-RPC")
    return types.JSONRPCError(jsonrpc="2.0", id=asked, error=error)
