"""One trial, from a fresh session to its record."""

from typing import Protocol

from twentyfold.errors import BadInput, CheckFailed, ErrorKind, TrialError
from twentyfold.messages import Chat, Message
from twentyfold.suite import Baseline, Suite, Task
from twentyfold.trial.episode import Conditions, Episode, open_episode, record_failure
from twentyfold.trial.record import Trial


class Agent(Protocol):
    async def play(self, episode: Episode) -> None:
        """Step the episode until it ends, or return to end it. Trouble raises TrialError."""
        ...


class ChatAgent:
    """A model in our own loop."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    async def play(self, episode: Episode) -> None:
        system = [Message(role="system", text=text) for text in episode.system]
        while not episode.ended:
            try:
                reply = await self._chat.reply(
                    system + episode.messages, episode.tools, episode.trial.requests
                )
            except TrialError as error:
                if error.kind is not ErrorKind.CONTEXT_OVERFLOW:
                    raise
                episode.ended = "context_overflow"
            else:
                await episode.step(reply)


async def run_trial(
    suite: Suite, task: Task, baseline: Baseline, agent: Agent, conditions: Conditions, trial: Trial
) -> Trial:
    """Fill in `trial`. Operational trouble is recorded in it, not raised."""
    try:
        async with open_episode(suite, task, baseline, conditions, trial) as episode:
            await agent.play(episode)
    except (BadInput, CheckFailed):
        raise
    except Exception as error:
        # A session that fails to close has not spoiled a trial whose state was already read.
        if trial.end == "error":
            record_failure(trial, error)
    return trial
