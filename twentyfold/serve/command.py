"""A program as the agent: started for each trial, with that episode's URLs."""

import asyncio
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.sandbox import lifeline
from twentyfold.secrets import redact
from twentyfold.serve.actions import Finish
from twentyfold.serve.episode_routes import EpisodeRoutes
from twentyfold.serve.guard import Access
from twentyfold.serve.listener import listening
from twentyfold.serve.observations import briefing, urls
from twentyfold.serve.refusals import Limits
from twentyfold.serve.remote_agent import EpisodeResult, RemoteAgent
from twentyfold.trial.episode import Episode

SECONDS_TO_EXIT = 20
"""After its episode has ended, for a program to report its last usage."""
_OUTPUT_KEPT = 1200


@dataclass(frozen=True)
class AgentProgram:
    command: Sequence[str]
    env: Mapping[str, str]
    """Its whole environment, but for the episode's URLs."""
    folder: Path
    timeout: float


class CommandAgent:
    """Its trials share one loopback server, which is up only while some trial needs it."""

    def __init__(self, program: AgentProgram) -> None:
        self._program = program
        self._seats: dict[str, RemoteAgent] = {}
        self._server = AsyncExitStack()
        self._url: str | None = None

    async def play(self, episode: Episode) -> None:
        agent = RemoteAgent()
        agent.attach(episode)
        try:
            async with self._reachable(agent) as url, self._started(agent, url) as run:
                await run.supervise(episode)
        finally:
            agent.close_books()

    @asynccontextmanager
    async def _reachable(self, agent: RemoteAgent) -> AsyncIterator[str]:
        if self._url is None:  # Entering `listening` never suspends, so trials cannot race here.
            limits = Limits(idle_seconds=self._program.timeout)
            server = listening(EpisodeRoutes(self._seats, limits), [], Access(), limits, 0)
            self._url = await self._server.enter_async_context(server)
        self._seats[agent.key] = agent
        try:
            yield self._url
        finally:
            del self._seats[agent.key]
            if not self._seats:
                self._url = None
                await self._server.pop_all().aclose()

    @asynccontextmanager
    async def _started(self, agent: RemoteAgent, url: str) -> AsyncIterator["_Run"]:
        program = self._program
        addresses = {f"TWENTYFOLD_{name.upper()}": to for name, to in urls(agent, url).items()}
        # Files, since a program may neither read its input nor stop writing.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
            given.write(json.dumps(briefing(agent, url)).encode() + b"\n")
            given.seek(0)
            try:
                process = lifeline.spawn(
                    program.command,
                    stdin=given,
                    stdout=output,
                    stderr=output,
                    cwd=program.folder,
                    env={**program.env, **addresses},
                )
            except OSError as error:
                # Running out of processes or files passes; a program that is not one does not.
                kind = ErrorKind.WRONG_SETTING if error.filename else ErrorKind.AGENT_PROCESS
                raise TrialError(kind, f"the agent's command did not start: {error}") from None
            try:
                yield _Run(agent, process, output, program.timeout)
            finally:
                lifeline.end(process)


@dataclass(frozen=True)
class _Run:
    agent: RemoteAgent
    process: "subprocess.Popen[bytes]"
    output: IO[bytes]
    timeout: float

    async def supervise(self, episode: Episode) -> None:
        watching = asyncio.create_task(self._watch())
        try:
            try:
                await self._take_turns(episode)
            except TrialError as error:
                if error.kind is not ErrorKind.AGENT_PROCESS:
                    await asyncio.wait([watching], timeout=SECONDS_TO_EXIT)
                raise
            await asyncio.wait([watching], timeout=SECONDS_TO_EXIT)
        finally:
            watching.cancel()
        # The episode is over, so it is graded: a rerun would give a second chance to an agent
        # that ran into the step limit and crashed on the news.
        if self.process.poll() != 0:
            episode.trial.notes.append(f"After the episode, the agent's command {self._fate()}.")
        if self.process.returncode is None:
            self.agent.lose_count()

    async def _take_turns(self, episode: Episode) -> None:
        outcome = EpisodeResult("error", trouble=ErrorKind.INTERRUPTED)
        try:
            async with asyncio.timeout(self.timeout) as deadline:
                await self.agent.play(episode)
            outcome = EpisodeResult(episode.ended or "done")
        except TrialError as error:
            outcome = EpisodeResult("error", trouble=error.kind)
            raise
        except TimeoutError:
            if not deadline.expired():
                raise
            late = f"did not finish in {self.timeout:g} seconds (its `timeout`)"
            raise TrialError(ErrorKind.AGENT_PROCESS, self._complaint(late)) from None
        finally:
            self.agent.settle(outcome)

    async def _watch(self) -> None:
        while self.process.poll() is None:
            await asyncio.sleep(0.05)
        if self.process.returncode == 0:
            await self.agent.act(Finish())
        else:
            self.agent.leave(ErrorKind.AGENT_PROCESS, self._complaint(self._fate()))

    def _fate(self) -> str:
        status = self.process.returncode
        if status is None:
            return f"was still running {SECONDS_TO_EXIT} seconds later, and was killed"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def _complaint(self, what: str) -> str:
        descriptor, window = self.output.fileno(), 16 * _OUTPUT_KEPT
        tail = os.pread(descriptor, window, max(0, os.fstat(descriptor).st_size - window))
        # Secrets are struck before the text is cut, so that none is left in part.
        text = redact(tail.decode(errors="replace")).replace(self.agent.key, "[episode]")
        text = text.strip()[-_OUTPUT_KEPT:]
        return f"the agent's command {what}." + (f" Its last output:\n{text}" if text else "")
