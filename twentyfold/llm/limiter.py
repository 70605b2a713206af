"""Adaptive concurrency: halve on a rate limit, and climb again while requests succeed."""

import anyio

CLIMB = 0.25
"""Slots gained per success, so a halved limit is back after about three rounds of requests."""


class Limiter:
    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._limit = float(ceiling)
        self.slots = anyio.CapacityLimiter(ceiling)
        self.cuts = 0

    def climb(self) -> None:
        self._resize(min(self._ceiling, self._limit + CLIMB))

    def back_off(self, cuts_when_sent: int) -> None:
        """Requests sent before the last cut report the same overload, so they cut no further."""
        if cuts_when_sent == self.cuts:
            self.cuts += 1
            self._resize(max(1, min(self._limit, self.slots.borrowed_tokens) / 2))

    def _resize(self, limit: float) -> None:
        self._limit = limit
        self.slots.total_tokens = int(limit)
