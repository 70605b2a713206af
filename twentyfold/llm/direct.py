"""One HTTP/1.1 connection without a proxy, at half the CPU of httpx's own transport.

That one has a pool, locks and cancel scopes around h11, for sharing what we never share.
"""

import asyncio
import select
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from typing import cast

import h11
import httpx

IDLE_SECONDS = 30
_LARGEST_HEAD = 100 * 1024


class _Peer(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.http = h11.Connection(h11.CLIENT, _LARGEST_HEAD)
        self.idle_since = time.monotonic()
        self._heard = asyncio.Event()
        self._broken: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.http.our_state is h11.IDLE:  # Such as a 408, which answers no request of ours.
            self.transport.abort()
            return
        self.http.receive_data(data)
        self._heard.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._broken = exc
        if exc is None:
            self.http.receive_data(b"")
        self._heard.set()

    def is_ready(self) -> bool:
        if self.http.our_state is not h11.IDLE or self.transport.is_closing():
            return False
        # A busy event loop may not have seen yet that the server has closed its end.
        unread = select.poll()
        unread.register(self.transport.get_extra_info("socket"), select.POLLIN)
        return time.monotonic() - self.idle_since < IDLE_SECONDS and not unread.poll(0)

    async def next_event(self) -> object:
        try:
            while (event := self.http.next_event()) is h11.NEED_DATA:
                if self._broken:
                    raise httpx.ReadError(str(self._broken))
                self._heard.clear()
                await self._heard.wait()
        except h11.RemoteProtocolError as error:
            unanswered = self.http.trailing_data == (b"", True)
            said = "the server closed it before its reply was whole" if unanswered else str(error)
            raise httpx.RemoteProtocolError(said) from None
        return event


class _Body(httpx.AsyncByteStream):
    def __init__(self, peer: _Peer) -> None:
        self._peer = peer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        peer, http = self._peer, self._peer.http
        while isinstance(event := await peer.next_event(), h11.Data):
            yield bytes(event.data)
        unsent = peer.transport.is_closing() or peer.transport.get_write_buffer_size()
        if http.our_state is http.their_state is h11.DONE and not (unsent or http.trailing_data[0]):
            http.start_next_cycle()
            peer.idle_since = time.monotonic()
        else:
            peer.transport.abort()


class DirectTransport(httpx.AsyncBaseTransport):
    """For one request at a time, always to the same host."""

    def __init__(self, tls: ssl.SSLContext, options: Sequence[tuple[int, int, int]]) -> None:
        self._tls = tls
        self._options = options
        self._peer: _Peer | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if not (self._peer and self._peer.is_ready()):
            await self.aclose()
            self._peer = await self._connect(request.url, request.extensions["timeout"]["connect"])
        peer, url = self._peer, request.url
        try:
            head = h11.Request(
                method=request.method, target=url.raw_path, headers=request.headers.raw
            )
            events = head, h11.Data(request.content), h11.EndOfMessage()
            peer.transport.write(b"".join(peer.http.send(event) or b"" for event in events))
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from None
        while isinstance(answer := await peer.next_event(), h11.InformationalResponse):
            pass
        if not isinstance(answer, h11.Response):
            raise httpx.RemoteProtocolError("the server closed it without a reply")
        return httpx.Response(
            answer.status_code,
            headers=answer.headers.raw_items(),
            stream=_Body(peer),
            extensions={"network_stream": peer.transport},
        )

    async def _connect(self, url: httpx.URL, seconds: float) -> _Peer:
        secure, peer = url.scheme == "https", _Peer()
        try:
            async with asyncio.timeout(seconds):
                await asyncio.get_running_loop().create_connection(
                    lambda: peer,
                    url.raw_host.decode(),
                    url.port or (443 if secure else 80),
                    ssl=self._tls if secure else None,
                    happy_eyeballs_delay=0.25,
                )
            if peer.transport.is_closing():
                raise ConnectionError("the server closed the connection at once")
            for option in self._options:
                peer.transport.get_extra_info("socket").setsockopt(*option)
        except TimeoutError:
            raise httpx.ConnectTimeout("") from None
        except OSError as error:
            raise httpx.ConnectError(str(error)) from None
        return peer

    async def aclose(self) -> None:
        if self._peer:
            self._peer.transport.abort()
            self._peer = None
