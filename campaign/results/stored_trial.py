"""One trial of a stored result, for `trial --from` and `draft`."""

from dataclasses import dataclass
from pathlib import Path

from twentyfold.campaign.results.opening import open_result
from twentyfold.campaign.results.publishing.published import VERDICTS
from twentyfold.errors import BadInput
from twentyfold.records.trial import Trial, with_actions
from twentyfold.records.verdict import Verdict
from twentyfold.schema import Json
from twentyfold.suite import Baseline, SuiteSettings
from twentyfold.trial.beginning import last_step, list_steps, model_identity, steps_of


@dataclass(frozen=True)
class StoredTrial:
    model: str
    identity: list[Json]
    baseline: Baseline | None
    trial: Trial
    verdict: Verdict | None

    def wrong_step(self) -> int:
        """The step with the first call that went wrong, or else the last, after which none came."""
        trial, verdict = self.trial, self.verdict
        if verdict and verdict.passed:
            raise BadInput(
                f"--step: repeat {trial.repeat} passed, so no step went wrong. "
                f"Choose one of these:{list_steps(trial)}"
            )
        calls = [step.call for step in (verdict.steps if verdict else []) if step.call is not None]
        if not calls:
            return last_step(trial)
        place_of_call = [  # The user's own calls are counted too.
            place
            for place, message in enumerate(trial.messages)
            for move in with_actions([message])
            for _ in move.calls
        ]
        return max(1, sum(place <= place_of_call[min(calls)] for place in steps_of(trial)))


def stored_trial(workspace: Path, name: str, task: str, repeat: int | None) -> StoredTrial:
    """Without a `repeat`, the first that failed, or else the first."""
    with open_result(workspace, name, (*VERDICTS, "*/trials.jsonl.zst")) as result:
        model, *others = result.models
        if others:
            raise BadInput(
                f"{name} has several models. Write {name}:MODEL, with one of "
                f"{', '.join(result.models)}."
            )
        task_id = _one_task(name, task, list(result.pins.tasks))
        files = result.files.model(model)
        verdicts = {v.repeat: v for v in files.verdicts() if v.task == task_id}
        stored = next((each for each in files.trials() if each.task == task_id), None)
        identity = model_identity(result.pins.models[model])
    trials = {trial.repeat: trial for trial in stored.trials} if stored else {}
    if not (stored and trials):
        raise BadInput(f"{name} has no trial of {task_id}. Run it first.")
    if repeat is None:
        repeat = min([n for n, verdict in verdicts.items() if not verdict.passed] or trials)
    if repeat not in trials:
        known = ", ".join(map(str, trials))
        raise BadInput(f"--repeat: {name} has no repeat {repeat} of {task_id}. Use one of {known}.")
    return StoredTrial(model, identity, stored.baseline, trials[repeat], verdicts.get(repeat))


def _one_task(name: str, pattern: str, ids: list[str]) -> str:
    try:
        task, *others = SuiteSettings(path=name, tasks=[pattern]).select(ids)
    except BadInput as error:
        raise BadInput(str(error).removeprefix("suite.tasks: ")) from None
    if others:
        raise BadInput(f"{pattern!r} matches {len(others) + 1} tasks. Name one, such as {task}.")
    return task
