"""Trials of one task, graded. Only what they cost is stored."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from twentyfold.campaign.agents.settings import OutsideAgent, OwnAgentSettings
from twentyfold.campaign.running.preflight import preflight
from twentyfold.campaign.setup.params import Params, ScriptedAgent
from twentyfold.campaign.setup.plan import Plan
from twentyfold.campaign.spending.single_trials import paying_for_trials
from twentyfold.errors import BadInput, Stopped, TrialError, TwentyfoldError
from twentyfold.judges.conversation.rubric import InMemoryJudgements
from twentyfold.judges.grader import SuiteGrader
from twentyfold.judges.state.wrong_writes import wrote_wrongly
from twentyfold.llm.settings import ModelSettings
from twentyfold.records.messages import Message
from twentyfold.records.trial import Trial
from twentyfold.records.variant_pins import variant_labels
from twentyfold.records.verdict import Effect, Verdict
from twentyfold.report.explanation import claim, what_went_wrong, who_did_it
from twentyfold.schema import Json
from twentyfold.suite import Baseline, Task
from twentyfold.trial.beginning import Beginning, model_identity
from twentyfold.trial.episode import record_failure
from twentyfold.trial.loop import Agent
from twentyfold.trial.play import TrialSetup

if TYPE_CHECKING:
    from twentyfold.campaign.results.stored_trial import StoredTrial

_FUNCTION = "function"
_SCRIPTS = ("reference", "careless", "idle", "careful", "hasty")


@dataclass(frozen=True, repr=False)
class Played:
    """One trial with its verdict. It is part of the public API."""

    model: str | None
    labels: list[str]
    baseline: Baseline
    trial: Trial
    verdict: Verdict | None
    """None after an operational error, for which `twentyfold.play` raises instead."""

    @property
    def passed(self) -> bool:
        return self.verdict is not None and self.verdict.passed

    @property
    def effects(self) -> list[Effect]:
        return self.verdict.effects if self.verdict else []

    @property
    def messages(self) -> list[Message]:
        return self.trial.messages

    def __repr__(self) -> str:
        if self.verdict is None or self.passed:
            return f"<{self.trial.task} {'passed' if self.passed else 'was not graded'}>"
        why = " ".join(
            [claim(self.trial), *what_went_wrong(self.verdict), *who_did_it(self.verdict)]
        )
        return f"<{self.trial.task} failed. {why}>"


async def play_on(
    root: Path,
    params: Params,
    stored: "StoredTrial",
    step: int,
    model: str | None,
    times: int,
    player: Agent | None,
) -> list[Played]:
    """Replay a stored trial up to a step, which `model` or `player` then takes, `times` over."""
    beginning = Beginning(stored.trial, step)
    if player or (model and _identity(root, params, stored, model) != stored.identity):
        beginning = beginning.without_reasoning()
    repeats = [stored.trial.repeat] * times  # The repeat seeds the faults that it met.
    return await play_repeats(
        root, params, stored.trial.task, model, repeats, player, beginning=beginning
    )


def _identity(root: Path, params: Params, stored: "StoredTrial", model: str) -> list[Json]:
    plan = _plan_for(root, params, stored.trial.task, chosen_model(params, model, "--model"))
    return model_identity(plan.agents[model].key_settings())


async def play_repeats(
    root: Path,
    params: Params,
    task_name: str,
    model: str | None,
    repeats: Sequence[int],
    player: Agent | None,
    uses: Sequence[ModelSettings] = (),
    beginning: Beginning | None = None,
) -> list[Played]:
    """`player` takes the agent's place, with `uses`. Scripts need no entry in params.yaml."""
    model = None if player else chosen_model(params, model, "--model")
    if uses:
        params = params.model_copy(update={"models": {_FUNCTION: OutsideAgent(uses=list(uses))}})
    plan = _plan_for(root, params, task_name, _FUNCTION if uses else model)
    task, *others = _tasks(plan)
    async with aclosing(plan.suite), paying_for_trials(plan, _FUNCTION if uses else model) as paid:
        participants = paid.participants
        if others:
            raise BadInput(
                f"{task_name!r} matches {len(others) + 1} tasks. Name one, such as {task.id}."
            )
        conditions = participants.conditions(_FUNCTION if uses else model)
        grader = SuiteGrader(plan.suite, participants.judge(InMemoryJudgements()))
        await preflight(plan)
        try:
            baseline = await plan.suite.prepare(task)
            agents = await participants.agents(model)(task, baseline) if model else None
        except TrialError as error:
            raise Stopped(f"{error} Run `twentyfold doctor`.") from None
        continues = model is not None and not isinstance(plan.agents[model], OwnAgentSettings)
        slots = asyncio.Semaphore(paid.at_once)
        agent = agents or (lambda repeat: cast(Agent, player))
        setup = TrialSetup(plan.suite, task, baseline, conditions, agent, continues, wrote_wrongly)
        if beginning:
            setup = beginning.continued(setup)

        async def one(repeat: int) -> Played:
            verdict = None
            async with slots:
                trial = await paid.play(setup, Trial(task=task.id, repeat=repeat))
            try:
                verdict = None if trial.error else await grader.grade(task, baseline, trial)
            except TrialError as error:
                record_failure(trial, error)
            return Played(model, _labels(plan, model), baseline, trial, verdict)

        try:
            async with asyncio.TaskGroup() as group:
                playing = [group.create_task(one(repeat)) for repeat in repeats]
        except* TwentyfoldError as errors:
            raise errors.exceptions[0] from None
    return [finished.result() for finished in playing]


def chosen_model(params: Params, model: str | None, place: str) -> str:
    """The model of that name, or else the only one that params.yaml has."""
    if model is None and len(params.models) == 1:
        (model,) = params.models
    known = list(dict.fromkeys([*_SCRIPTS, *params.models]))
    if model is None or model not in known:
        problem = f"there is no model {model!r}" if model else "say which model plays"
        other = "--play" if place == "--model" else "an async function"
        raise BadInput(f"{place}: {problem}. Use one of {', '.join(known)}, or {other}.")
    return model


def _plan_for(root: Path, params: Params, task_name: str, model: str | None) -> Plan:
    models = {name: ScriptedAgent.model_validate({"scripted": name}) for name in _SCRIPTS}
    wanted = {name: agent for name, agent in params.models.items() if name == model}
    if any(agent.is_variant for agent in wanted.values()):
        wanted = params.models  # A remedy or a user may name any of them.
    suite = params.suite.model_copy(update={"tasks": [task_name]})
    return Plan(root, params.model_copy(update={"suite": suite, "models": models | wanted}))


def _tasks(plan: Plan) -> Sequence[Task]:
    try:
        return plan.suite.tasks
    except BadInput as error:
        raise BadInput(str(error).replace("suite.tasks: ", "TASK: ", 1)) from None


def _labels(plan: Plan, model: str | None) -> list[str]:
    labels = {
        "scripted": model is not None and plan.is_scripted(model),
        "scripted user": plan.user_of(model) is None,
        "state-only": plan.format.is_state_only(plan.judge is not None, plan.suite.identity),
    }
    varied = variant_labels(plan.key_settings(model)) if model else []
    return [label for label, holds in labels.items() if holds] + varied
