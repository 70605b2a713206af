"""An HTTP server inside the running event loop, where the suite's sessions live too."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import BaseRoute

from twentyfold.errors import BadInput
from twentyfold.serve.episode_routes import EpisodeRoutes
from twentyfold.serve.guard import Access, Guard
from twentyfold.serve.refusals import Limits

_BACKLOG = 2048


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the program that embeds the server."""
        yield


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise BadInput(
            f"cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
    # Connections inherit it. Without it, each reply waits 40 ms between its head and its body.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


@asynccontextmanager
async def listening(
    episodes: EpisodeRoutes, more: Sequence[BaseRoute], access: Access, limits: Limits, port: int
) -> AsyncIterator[str]:
    """Serve the routes, and yield the server's URL. Port 0 takes a free one."""
    app = Starlette(
        routes=[*episodes.routes, *more],
        middleware=[Middleware(Guard, access, limits.message_bytes)],
        exception_handlers={ClientDisconnect: lambda request, error: Response(status_code=400)},
    )
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        access_log=False,  # An episode's URL is its key.
        server_header=False,
        backlog=_BACKLOG,
        # A client must not find its connection closed just as it sends a call.
        timeout_keep_alive=int(limits.idle_seconds) + 5,
        timeout_graceful_shutdown=2,
        # Up to this size a message is refused in words; beyond it the socket is closed.
        ws_max_size=4 * limits.message_bytes,
        # A client that blocks on its model answers no pings. The idle limit finds the dead ones.
        ws_ping_interval=None,
        ws_per_message_deflate=False,
    )
    server = _Server(config)

    async def serve(bound: socket.socket) -> None:
        async with episodes.mcp.run():
            await server.serve([bound])

    with _bind(access.host, port) as bound:
        host, port = bound.getsockname()[:2]
        serving = asyncio.create_task(serve(bound))
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            while not (server.started or serving.done()):  # Or it would skip its own shutdown.
                await asyncio.sleep(0.01)
            server.should_exit = True
            await serving
