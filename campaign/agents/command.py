"""The agent that a `command` entry of params.yaml describes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from twentyfold.campaign.agents.command_settings import CommandSettings
from twentyfold.campaign.pins import differences, listed
from twentyfold.errors import ErrorKind, TrialError
from twentyfold.serve.command import AgentProgram, CommandAgent
from twentyfold.suite import Baseline, Task
from twentyfold.trial.episode import Episode
from twentyfold.trial.loop import Agent
from twentyfold.trial.task_run import Agents


def command_agents(settings: CommandSettings, root: Path, place: str) -> Agents:
    """A missing program, file or variable is refused here, before any trial."""
    settings.check_sources(root, place)
    words, env = settings.words(root, place), settings.environment(place)
    agent = _AsPinned(
        CommandAgent(AgentProgram(words, env, root, settings.timeout)), settings, root
    )

    async def for_task(task: Task, baseline: Baseline) -> Callable[[int], Agent]:
        return lambda repeat: agent

    return for_task


@dataclass(frozen=True)
class _AsPinned:
    """A command reads its files anew for each trial, so an edit in mid-run must stop the run."""

    agent: Agent
    settings: CommandSettings
    root: Path

    async def play(self, episode: Episode) -> None:
        now = await asyncio.to_thread(self.settings.pinned, self.root)
        if changed := differences("file", self.settings.shaping()["files"], now.shaping()["files"]):
            raise TrialError(
                ErrorKind.WRONG_SETTING,
                f"since the run began, the agent's {listed(changed)}. Run again to start over with "
                "the changed agent. If the agent itself writes there, list it in `unpinned`.",
            )
        await self.agent.play(episode)
