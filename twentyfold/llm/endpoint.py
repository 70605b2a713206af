"""One model at one URL: how many requests it takes, when it wants a pause, and whether it is up."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from twentyfold.errors import ErrorKind
from twentyfold.llm.connections import Connections
from twentyfold.llm.limiter import Limiter
from twentyfold.llm.provider_errors import ProviderError, clean, retry_after

SLOW_FAILURE_SECONDS = 5


class Endpoint:
    def __init__(self, name: str, concurrency: int, pauses: dict[str, float]) -> None:
        self._name = name
        self._pauses = pauses
        self._limiter = Limiter(concurrency)
        self._probing = False
        self._fails_slowly = False
        self.reached = False
        """Something has listened at this address."""
        self.answers = 0
        self.down: ProviderError | None = None
        """A call used up its retries while no other got through. Nobody retries until one does."""

    def answered(self) -> None:
        self.answers += 1
        self.down = None

    @asynccontextmanager
    async def slot(self, longest_pause: float) -> AsyncIterator[None]:
        """Wait for a turn to send. An error raised inside tells the endpoint how that went."""
        await self._limiter.slots.acquire()
        probe = False
        try:
            await self._sit_out_pause(longest_pause)
            if self.down and self._fails_slowly:
                # Each look costs a timeout, so one call takes it for all.
                if self._probing:
                    raise ProviderError(self.down.kind, self.down.message, retry=False)
                probe = self._probing = True
            cuts, sent = self._limiter.cuts, time.monotonic()
            try:
                yield
            except ProviderError as error:
                slow = time.monotonic() - sent > SLOW_FAILURE_SECONDS
                self._fails_slowly = slow or isinstance(error.__cause__, TimeoutError)
                if error.kind is ErrorKind.RATE_LIMIT:
                    self._limiter.back_off(cuts)
                raise
            self._limiter.climb()
        finally:
            self._probing = self._probing and not probe
            self._limiter.slots.release()

    async def _sit_out_pause(self, longest: float) -> None:
        while (left := self._pauses.get(self._name, 0) - time.time()) > 0:
            if self.down or left > longest:
                raise ProviderError(
                    ErrorKind.RATE_LIMIT, f"asked to wait {left:,.0f} s more", retry=False
                )
            await asyncio.sleep(left)

    async def post(
        self, via: Connections, url: httpx.URL, headers: dict[str, str], body: bytes, seconds: float
    ) -> httpx.Response:
        try:
            response = await via.post(url, headers, body, seconds)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            # Nothing was sent, so unlike the two below this cannot have been billed.
            kind = ErrorKind.MODEL_OUTAGE if self.reached else ErrorKind.UNREACHABLE
            raise ProviderError(kind, f"could not connect ({_reason(error)})") from None
        except TimeoutError:
            raise ProviderError(
                ErrorKind.NO_ANSWER, f"no answer in {seconds:g} s"
            ) from TimeoutError()
        except (httpx.RequestError, ssl.SSLError) as error:
            self.reached = True
            raise ProviderError(
                ErrorKind.NO_ANSWER, f"the connection broke ({_reason(error)})"
            ) from None
        self.reached = True
        if response.status_code >= 400 and (wait := retry_after(response.headers)):
            self._pauses[self._name] = max(self._pauses.get(self._name, 0), time.time() + wait)
        return response


def _reason(error: Exception) -> str:
    return clean(str(error)) or type(error).__name__
