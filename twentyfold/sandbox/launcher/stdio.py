"""Standard input and output for `mcp` 1.x without the three thread switches a message costs."""

import os
import sys
from collections.abc import AsyncIterator
from typing import Any


class _Stdio:
    def __init__(self, descriptor: int, wait_readable: Any) -> None:
        self._descriptor = descriptor
        self._wait_readable = wait_readable

    async def __aiter__(self) -> AsyncIterator[str]:
        pending = b""
        while True:
            await self._wait_readable(self._descriptor)
            try:
                received = os.read(self._descriptor, 1 << 16)
            except ConnectionError:
                return
            if not received:
                return
            *lines, pending = (pending + received).split(b"\n")
            for line in lines:
                yield line.decode(errors="replace") + "\n"

    async def write(self, text: str) -> None:
        data = memoryview(text.encode())
        while data:
            data = data[os.write(self._descriptor, data) :]

    async def flush(self) -> None:
        """Nothing is held back."""


def install() -> None:
    """Call it once the server is loaded. A server on anything else is left as it is."""
    transport = sys.modules.get("mcp.server.stdio")
    anyio: Any = getattr(transport, "anyio", None)
    if not hasattr(anyio, "wait_readable"):
        return
    real_wrap = anyio.wrap_file

    def wrap_file(file: Any, **options: Any) -> Any:
        if sys._getframe(1).f_globals is vars(transport) and file.fileno() in (0, 1):
            return _Stdio(file.fileno(), anyio.wait_readable)
        return real_wrap(file, **options)

    anyio.wrap_file = wrap_file
