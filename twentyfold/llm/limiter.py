"""Adaptive concurrency: halve on a rate limit, and climb again while requests succeed."""

import asyncio
from collections import deque

CLIMB = 0.25
"""Slots gained per success, so a halved limit is back after about three rounds of requests."""


class Limiter:
    """First come, first served. Each `enter` is followed by one `leave`."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._limit = float(ceiling)
        self._inside = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.cuts = 0

    async def enter(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self._inside -= 1
        self._admit()

    def climb(self) -> None:
        self._limit = min(self._ceiling, self._limit + CLIMB)

    def back_off(self, cuts_when_sent: int) -> None:
        """Requests sent before the last cut report the same overload, so they cut no further."""
        if cuts_when_sent == self.cuts:
            self.cuts += 1
            self._limit = max(1, min(self._limit, self._inside) / 2)

    def _admit(self) -> None:
        while self._waiting and self._inside < int(self._limit):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._inside += 1
                turn.set_result(None)
