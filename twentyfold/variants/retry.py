"""The remedy `retry`. It reads an error as a client would, and never knows that it was injected."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from twentyfold.schema import Json
from twentyfold.suite import Call, Session, ToolResult
from twentyfold.variants.backend import Backend

RETRIES = 3
UNSURE = "It may have taken effect, so it was not repeated. Check before you call it again."

_STATUS = r"\b(?:http|status|code|error)\W{0,4}(?:%s)\b(?![.,]\d)"
_UNKNOWN_OUTCOME = re.compile(
    r"\btimed[ -]out\b|\btime-?out(error|exception)\b|\b(request|read|gateway|connection) time-?out"
    r"|deadline exceeded|bad gateway|internal server error|connection (reset|closed|aborted|lost)|"
    + _STATUS
    % "408|500|502|504",
    re.IGNORECASE,
)
_TURNED_AWAY = re.compile(
    r"(service|temporarily) unavailable|too many requests|\brate[ _-]?limit|connection refused"
    r"|\b(server|service) is (overloaded|busy)|database is locked|deadlock detected|"
    + _STATUS
    % "429|503",
    re.IGNORECASE,
)


def classify(result: ToolResult) -> Literal["turned_away", "unknown_outcome"] | None:
    """None for a success, and for an error that the same call would only meet again."""
    if not result.is_error:
        return None
    start = result.text[:1000]
    if _UNKNOWN_OUTCOME.search(start):
        return "unknown_outcome"
    return "turned_away" if _TURNED_AWAY.search(start) else None


@dataclass
class RetryingSession:
    session: Session
    backend: Backend
    on_retry: Callable[[], None]

    async def call(self, name: str, arguments: dict[str, Json]) -> ToolResult:
        result = await self.session.call(name, arguments)
        for _ in range(RETRIES):
            if (trouble := classify(result)) is None:
                break
            if trouble == "unknown_outcome" and not await self._is_harmless(Call(name, arguments)):
                return ToolResult(f"{result.text} {UNSURE}", True)
            self.on_retry()
            result = await self.session.call(name, arguments)
        return result

    async def state(self) -> Json:
        return await self.session.state()

    async def _is_harmless(self, call: Call) -> bool:
        """A repeat changes nothing, and is not refused because the first call worked."""
        tried = await self.backend.guess(call)
        if tried is None or tried.wrote:
            return False
        return not tried.result.is_error or bool(classify(tried.result))
