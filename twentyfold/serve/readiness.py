"""Whether the server can play an episode, by real checks that are repeated until they pass."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from twentyfold.serve.refusals import Refusal

FIRST_WAIT, LONGEST_WAIT = 1, 30


@dataclass(frozen=True)
class ReadinessCheck:
    name: str
    problem: Callable[[], Awaitable[str | None]]
    """What is wrong, for the operator alone: it may quote a task or a provider."""
    after: tuple[str, ...] = ()
    can_break: bool = True


class Readiness:
    def __init__(self, checks: Sequence[ReadinessCheck], tell: Callable[[str], None]) -> None:
        self.states: dict[str, Literal["pending", "passed", "failed"]] = {
            check.name: "pending" for check in checks
        }
        self._checks = checks
        self._tell = tell
        self._problems: dict[str, str | None] = {}
        self._tried = asyncio.Event()
        self._doubted = asyncio.Event()

    @property
    def ready(self) -> bool:
        return all(state == "passed" for state in self.states.values())

    @property
    def failed(self) -> list[str]:
        return [name for name, state in self.states.items() if state == "failed"]

    def doubt(self) -> None:
        """Check again what can break, since an episode has met an operational error."""
        self._doubted.set()

    async def require(self, *names: str) -> None:
        """Wait for the first round of checks; refuse unless these, or else all, have passed."""
        await self._tried.wait()
        if any(self.states[name] != "passed" for name in names or self.states):
            raise Refusal(
                f"The server is not ready: the check of {', '.join(self.failed) or 'it'} failed. "
                "Its log has the cause.",
                "FACTORY_ERROR",
            )

    async def keep_checking(self) -> None:
        wait, doubted = FIRST_WAIT, False
        while True:
            was_ready = self.ready
            for check in self._checks:
                due = self.states[check.name] != "passed" or (doubted and check.can_break)
                if due and all(self.states[name] == "passed" for name in check.after):
                    await self._run(check)
            self._tried.set()
            if self.ready and not was_ready:
                self._tell("Ready.")
                wait = FIRST_WAIT
            await asyncio.sleep(wait)  # A probe is a paid request, so rounds grow further apart.
            wait = min(2 * wait, LONGEST_WAIT)
            if self.ready and not self._doubted.is_set():
                await self._doubted.wait()
                wait = FIRST_WAIT
            doubted = self._doubted.is_set()
            self._doubted.clear()

    async def _run(self, check: ReadinessCheck) -> None:
        try:
            problem = await check.problem()
        except Exception as error:
            problem = str(error) or type(error).__name__
        if problem and problem != self._problems.get(check.name):
            self._tell(f"Not ready: {check.name}: {problem}")
        self._problems[check.name] = problem
        self.states[check.name] = "failed" if problem else "passed"
