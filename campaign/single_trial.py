"""One trial, graded and stored nowhere."""

from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from twentyfold.campaign.params import Params, ScriptedAgent
from twentyfold.campaign.participants import Participants, conditions_for
from twentyfold.campaign.plan import Plan
from twentyfold.errors import BadInput, Stopped, TrialError
from twentyfold.judges.grader import SuiteGrader
from twentyfold.judges.rubric import InMemoryJudgements
from twentyfold.suite import Baseline
from twentyfold.trial.episode import record_failure
from twentyfold.trial.loop import Agent, run_trial
from twentyfold.trial.record import Trial
from twentyfold.verdict import Verdict

_SCRIPTS = ("reference", "careless", "idle")


@dataclass(frozen=True)
class Played:
    model: str | None
    labels: list[str]
    baseline: Baseline
    trial: Trial
    verdict: Verdict | None


async def play(
    root: Path, params: Params, task_name: str, model: str | None, repeat: int, player: Agent | None
) -> Played:
    """`player` takes the agent's place. The scripted agents need no entry in params.yaml."""
    models = {name: ScriptedAgent.model_validate({"scripted": name}) for name in _SCRIPTS}
    suite = params.suite.model_copy(update={"tasks": [task_name]})
    plan = Plan(root, params.model_copy(update={"suite": suite, "models": models | params.models}))
    if model is None and player is None and len(params.models) == 1:
        (model,) = params.models
    if player is None and model not in plan.agents:
        problem = f"there is no model {model!r}" if model else "say which model plays"
        raise BadInput(f"--model: {problem}. Use one of {', '.join(plan.agents)}, or --play.")
    try:
        task, *others = plan.suite.tasks
    except BadInput as error:
        raise BadInput(str(error).replace("suite.tasks: ", "TASK: ", 1)) from None
    participants = Participants(plan)
    async with aclosing(plan.suite), aclosing(participants.endpoints):
        if others:
            raise BadInput(
                f"{task_name!r} matches {len(others) + 1} tasks. Name one, such as {task.id}."
            )
        conditions = conditions_for(plan, model, participants.user())
        grader = SuiteGrader(plan.suite, participants.judge(InMemoryJudgements()))
        await plan.suite.validate()
        try:
            baseline = await plan.suite.prepare(task)
            agent = player or (await participants.agents(str(model))(task, baseline))(repeat)
        except TrialError as error:
            raise Stopped(f"{error} Run `twentyfold doctor`.") from None
        trial, verdict = Trial(task=task.id, repeat=repeat), None
        await run_trial(plan.suite, task, baseline, agent, conditions, trial)
        try:
            verdict = None if trial.error else await grader.grade(task, baseline, trial)
        except TrialError as error:
            record_failure(trial, error)
    labels = {
        "scripted": model is not None and plan.is_scripted(model),
        "scripted user": plan.user is None,
        "state-only": plan.judge is None,
    }
    return Played(
        model, [label for label, holds in labels.items() if holds], baseline, trial, verdict
    )
