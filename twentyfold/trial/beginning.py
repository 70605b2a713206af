"""The beginning of a stored trial, replayed so that an agent can go on from there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from twentyfold.errors import BadInput
from twentyfold.records.messages import Message, Request
from twentyfold.records.trial import Trial, with_actions
from twentyfold.sandbox.ids import new_ids, with_ids
from twentyfold.schema import Json
from twentyfold.suite import Task
from twentyfold.trial.episode import Episode, User
from twentyfold.trial.loop import Agent
from twentyfold.trial.play import TrialSetup
from twentyfold.trial.replay import difference, with_new_ids

_LONGEST_SHOWN = 70


def steps_of(trial: Trial) -> list[int]:
    """A step is a message of the agent's. These are their places in `trial.messages`."""
    return [n for n, m in enumerate(trial.messages) if m.role == "assistant" and not m.direct]


def describe_step(trial: Trial, step: int) -> str:
    if step > len(places := steps_of(trial)):
        return "(never taken)"
    message = trial.messages[places[step - 1]]
    text = "; ".join(f"{call.name} {call.arguments}" for call in message.calls) or message.text
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def last_step(trial: Trial) -> int:
    """A trial that broke off may also go on with the step that its agent never took."""
    waits = not trial.messages or trial.messages[-1].role != "assistant"
    broke_off = trial.end in ("error", "agent_crash", "context_overflow", "input_refused")
    return len(steps_of(trial)) + (waits and broke_off)


def list_steps(trial: Trial) -> str:
    steps = range(1, last_step(trial) + 1)
    return "".join(f"\n  {step}: {describe_step(trial, step)}" for step in steps)


@dataclass(frozen=True)
class Beginning:
    stored: Trial
    step: int
    """The first that is taken live, counted from 1."""

    def __post_init__(self) -> None:
        if self.step > 1 and self.stored.direct_changes:
            raise BadInput(
                "--from: that agent wrote to the database itself, so its steps cannot be replayed. "
                "Play the task whole, or with --step 1."
            )
        if not 1 <= self.step <= last_step(self.stored):
            raise BadInput(
                f"--step: that trial has no step {self.step}. Choose one of these:"
                f"{list_steps(self.stored) or ' (none)'}"
            )
        if self.step > 1 and self.stored.direct_changes:
            raise BadInput(
                "--step: that agent wrote to the database itself, which cannot be done again for "
                "it. Use --step 1."
            )

    @property
    def messages(self) -> list[Message]:
        places = [*steps_of(self.stored), len(self.stored.messages)]
        return self.stored.messages[: places[self.step - 1]]

    def without_reasoning(self) -> "Beginning":
        """For another model, which would refuse replies as their own provider sent them."""
        plain = [message.model_copy(update={"raw": None}) for message in self.stored.messages]
        return replace(self, stored=self.stored.model_copy(update={"messages": plain}))

    def continued(self, setup: TrialSetup) -> TrialSetup:
        """The same trial, in which the stored agent and user speak first."""
        rules, baseline = setup.conditions.rules, setup.baseline
        opening = rules.opening(baseline)
        if any(was.text != now.text for was, now in zip(self.messages, opening, strict=False)):
            raise BadInput(
                f"--from: {setup.task.id} now opens with other words than that trial. "
                "Run it again, or play it whole."
            )
        moves = _users_moves(self.messages[len(opening) :])
        user = _RecordedFirst(
            len(_users_moves([*baseline.history, *opening])),
            [move if move.calls else rules.spoken(move) for move in moves],
            setup.conditions.user,
        )
        return replace(
            setup,
            conditions=replace(setup.conditions, user=user),
            agent=lambda repeat: _AfterTheBeginning(self, setup.agent(repeat)),
        )


def _users_moves(messages: Sequence[Message]) -> list[Message]:
    return [m for m in with_actions(messages) if m.role == "user" and not m.notice]


@dataclass(frozen=True)
class _RecordedFirst:
    """It keeps no count of its own, since it serves every attempt at every trial."""

    given: int
    """How many of the user's moves the task itself supplies."""
    recorded: Sequence[str | Message]
    live: User

    async def answer(
        self, task: Task, messages: list[Message], log: list[Request]
    ) -> str | Message:
        made = len(_users_moves(messages)) - self.given
        if made < len(self.recorded):
            return self.recorded[made]
        return await self.live.answer(task, messages, log)


@dataclass(frozen=True)
class _AfterTheBeginning:
    beginning: Beginning
    live: Agent

    async def play(self, episode: Episode) -> None:
        stored, messages = self.beginning.stored, self.beginning.messages
        fatal = {place for place in stored.fatal_calls if place < len(messages)}
        episode.trial.fatal_calls = sorted(fatal.union(episode.trial.fatal_calls))
        places = steps_of(stored)[: self.beginning.step - 1]
        renamed: dict[str, str] = {}
        changed = []
        for step, place in enumerate(places, 1):
            followed = await episode.step(with_new_ids(messages[place], renamed))
            expected = messages[place + 1 : [*places, len(messages)][step]]
            if episode.ended or _outline(followed) != _outline(expected):
                raise BadInput(
                    f"--from: step {step} now goes otherwise, so what followed it no longer "
                    f"applies: {_how(expected, followed)}. Go on from there with --step {step}."
                )
            for was, now in zip(expected, followed, strict=True):
                renamed |= new_ids(was.text, now.text) if _has_new_ids(was, now) else {}
                if with_ids(was.text, renamed) != now.text:
                    changed.append(step)
        try:
            await self.live.play(episode)
        finally:
            episode.trial.notes += [
                f"Step {step} now has another result, which the agent saw."
                for step in dict.fromkeys(changed)
            ]


def _has_new_ids(was: Message, now: Message) -> bool:
    """An id has a digit. Other words that differ are an edit of the rows or of the tool."""
    return all(any(map(str.isdigit, old + new)) for old, new in new_ids(was.text, now.text).items())


def _outline(messages: Sequence[Message]) -> list[tuple[str, bool]]:
    return [(message.role, message.is_error) for message in messages]


def _how(expected: Sequence[Message], followed: Sequence[Message]) -> str:
    texts = [" ".join(message.text for message in side) for side in (expected, followed)]
    return f"the answer{difference(*texts) or ' ends the trial'}"


def model_identity(settings: Mapping[str, Json]) -> list[Json]:
    """What must be the same for a provider to take back the reasoning in its earlier replies."""
    return [settings.get(key) for key in ("api", "model")]
