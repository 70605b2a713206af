"""HTTP to one host, at a cost per request that does not grow with the number in flight."""

import asyncio
import socket
import ssl
from functools import cache
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from twentyfold.errors import BadInput
from twentyfold.llm.provider_errors import Unreadable
from twentyfold.llm.settings import is_loopback
from twentyfold.secrets import remember

CONNECT_SECONDS = 10
_ONE = httpx.Limits(max_connections=1, keepalive_expiry=30)
LARGEST_REPLY_MB = 32
# A model may think in silence for longer than a NAT remembers an idle connection.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), value)
    for name, value in _PROBES.items()
    if hasattr(socket, name)  # Each system has its own names.
]


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _proxy_for(url: httpx.URL) -> str | None:
    if is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy:
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        remember(unquote(urlsplit(proxy).password or ""))
    return proxy


async def _whole(response: httpx.Response) -> httpx.Response:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > LARGEST_REPLY_MB * 2**20:
            raise Unreadable(
                f"a reply went on past {LARGEST_REPLY_MB} MB, which is the most that is read. "
                "Check `base_url`, and set `max_output_tokens`"
            )
    response.headers.pop("content-encoding", None)  # It is decoded already.
    return httpx.Response(response.status_code, headers=response.headers, content=bytes(content))


class Connections:
    """A free list of one-connection transports, since an httpx pool scans all it holds per request.

    A bare transport keeps no cookies, reads no .netrc, logs no URL and follows no redirect.
    """

    def __init__(self, url: httpx.URL, place: str) -> None:
        try:
            secure = url.scheme == "https"
            self._tls = _trusted() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        except OSError:
            raise BadInput(
                f"{place}: no certificates could be read. Correct SSL_CERT_FILE or unset it."
            ) from None
        try:
            self._proxy = _proxy_for(url)
            self._free = [self._open()]
        except (ValueError, ImportError, httpx.InvalidURL):
            raise BadInput(
                f"{place}: the proxy in {url.scheme.upper()}_PROXY or ALL_PROXY is not usable. "
                "Give an http:// URL, or for SOCKS install httpx[socks]."
            ) from None

    def _open(self) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(
            self._tls, limits=_ONE, proxy=self._proxy, socket_options=_KEEP_ALIVE
        )

    async def post(
        self, url: httpx.URL, headers: dict[str, str], content: bytes, seconds: float
    ) -> httpx.Response:
        """`seconds` bounds the whole exchange, as some servers send blanks to keep it open."""
        waits = {"timeout": {"connect": CONNECT_SECONDS}}
        request = httpx.Request("POST", url, headers=headers, content=content, extensions=waits)
        transport = self._free.pop() if self._free else self._open()
        try:
            async with asyncio.timeout(seconds):
                response = await _whole(await transport.handle_async_request(request))
        except BaseException:
            await transport.aclose()  # Its one connection may be left half used.
            raise
        self._free.append(transport)
        return response

    async def aclose(self) -> None:
        idle, self._free = self._free, []
        for transport in idle:
            await transport.aclose()
