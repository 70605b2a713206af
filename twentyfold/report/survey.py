"""Read each model's results once: pack its trials, and keep what the pages sum up."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from twentyfold.messages import Request
from twentyfold.metrics import Metrics
from twentyfold.pins import Pins
from twentyfold.report import wording
from twentyfold.report.causes import Causes
from twentyfold.report.groups import TaskFailures
from twentyfold.report.packing import Shelf, TaskPack, write_data
from twentyfold.report.reading import read_outcomes
from twentyfold.schema import Json
from twentyfold.stats.outcomes import TaskOutcomes, curve_of
from twentyfold.stats.rates import CurvePoint
from twentyfold.store.results import ModelFiles, Results, TaskTrials
from twentyfold.verdict import ErrorLine, Verdict

_LETTERS = dict(zip(wording.SIGNATURES, "TNIW", strict=True))
_MARKS = {
    "P": {"title": "Passed"},
    **{
        letter: {"title": column.title, "signature": name, "definition": column.definition}
        for (name, letter), column in zip(
            _LETTERS.items(), wording.SIGNATURES.values(), strict=True
        )
    },
    "F": {"title": "Failed"},
    "E": {"title": "Operational error"},
    "_": {"title": "Not run"},
}
_SEARCHED_CHARS = 600
_SEARCHED_GROUPS = 5


@dataclass
class ModelSurvey:
    curve: list[CurvePoint]
    standings: Counter[str]
    """How many tasks have each `_standing`."""
    causes: Causes = field(default_factory=Causes)
    troubles: Counter[str] = field(default_factory=Counter)


@dataclass
class TaskSurvey:
    domain: str
    opening: str = ""
    failures: TaskFailures = field(default_factory=TaskFailures)
    marks: list[str] = field(default_factory=list)
    """For each model, a letter of `_MARKS` for each trial."""
    standings: list[str] = field(default_factory=list)
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where each model's trials are packed."""


class Survey:
    """Making one writes the data files under `folder`."""

    def __init__(self, results: Results, metrics: Metrics, pins: Pins, folder: Path) -> None:
        self._pins = pins
        self.tasks = {task: TaskSurvey(domain) for task, domain in pins.tasks.items()}
        self.models: dict[str, ModelSurvey] = {}
        for index, name in enumerate(wording.ranked(metrics)):
            shelf = Shelf(folder / str(index), len(self.tasks))
            self._read_model(name, results.model(name), shelf)
        self.flagged = {
            task: shared
            for task, survey in self.tasks.items()
            if (shared := survey.failures.shared_failure(self.models))
        }
        self._write_tasks(folder)

    def _read_model(self, name: str, files: ModelFiles, shelf: Shelf) -> None:
        lines, table = read_outcomes(files, self._pins)
        standings = {task: _standing(outcomes) for task, outcomes in table.items()}
        model = ModelSurvey(curve_of(table.values()), Counter(standings.values()))
        self.models[name] = model
        outcomes: dict[str, dict[int, Verdict | ErrorLine]] = {task: {} for task in self.tasks}
        for line in lines:
            outcomes[line.task][line.repeat] = line
            if isinstance(line, Verdict):
                model.causes.count_verdict(name, line)
                self.tasks[line.task].failures.add(name, line)
            else:
                model.troubles[line.kind.value] += 1
        repeats = range(self._pins.repeats)
        for task, survey in self.tasks.items():
            survey.marks.append("".join(_mark(outcomes[task].get(r)) for r in repeats))
            survey.standings.append(standings[task])
        self._pack_trials(name, files, outcomes, shelf)

    def _pack_trials(
        self,
        name: str,
        files: ModelFiles,
        outcomes: dict[str, dict[int, Verdict | ErrorLine]],
        shelf: Shelf,
    ) -> None:
        priced = files.costs() if files.costs_path.exists() else ()
        costs = {(line.task, line.repeat): line for line in priced if not line.replaced}
        judging: defaultdict[tuple[str, int], list[Request]] = defaultdict(list)
        for judgement in files.judgements() if files.judgements_path.exists() else ():
            judging[judgement.task, judgement.repeat] += judgement.requests

        def pack(stored: TaskTrials) -> None:
            task, packed = self.tasks[stored.task], TaskPack(stored.baseline)
            trials = {trial.repeat: trial for trial in stored.trials}
            task.opening = task.opening or _opening(stored)
            for repeat, outcome in outcomes.pop(stored.task).items():
                trial, key = trials.get(repeat), (stored.task, repeat)
                packed.add(repeat, trial, outcome, costs.get(key), judging.get(key, ()))
                if trial and isinstance(outcome, Verdict):
                    self.models[name].causes.count_calls(name, outcome, trial)
            task.places[name] = shelf.put(packed.packed())

        for stored in files.trials() if files.trials_path.exists() else ():
            if stored.task in outcomes:
                pack(stored)
        # A verdict whose conversation was not kept still gets its page.
        for task in list(outcomes):
            pack(TaskTrials(task=task, domain=self.tasks[task].domain))
        shelf.flush()

    def _write_tasks(self, folder: Path) -> None:
        shelf, rows = Shelf(folder / "tasks", len(self.tasks)), []
        for task, survey in self.tasks.items():
            groups = survey.failures.commonest_first()
            detail: Json = {
                "opening": survey.opening,
                "places": [survey.places[model] for model in self.models],
                "groups": [
                    {"summary": g.summary, "effects": g.effects, "trials": [*g.repeats.items()]}
                    for g in groups
                ],
            }
            fields = {f"{e['table']}.{e['field'] or ''}": 0 for g in groups for e in g.effects}
            rows.append(
                {
                    "id": task,
                    "domain": survey.domain,
                    "opening": survey.opening[:_SEARCHED_CHARS],
                    "words": " ".join([*fields, *(g.summary for g in groups[:_SEARCHED_GROUPS])]),
                    "marks": survey.marks,
                    "standings": survey.standings,
                    "review": self.flagged[task].summary if task in self.flagged else None,
                    "place": shelf.put(detail),
                }
            )
        shelf.flush()
        index = {"models": list(self.models), "marks": _MARKS, "tasks": rows}
        write_data(folder / "index.js", index)


def _standing(outcomes: TaskOutcomes) -> str:
    """A task is `open` while trials without a verdict could still change the answer."""
    if outcomes.sampled is not None:
        return "open"
    if outcomes.dependable:
        return "always"
    if outcomes.dependable is False and outcomes.passed:
        return "flaky"
    return "never" if len(outcomes.trials) - outcomes.errors == outcomes.repeats else "open"


def _mark(outcome: Verdict | ErrorLine | None) -> str:
    if not isinstance(outcome, Verdict):
        return "E" if outcome else "_"
    return "P" if outcome.passed else _LETTERS.get(outcome.signature or "", "F")


def _opening(stored: TaskTrials) -> str:
    if stored.baseline:
        return stored.baseline.opening
    return next((m.text for t in stored.trials for m in t.messages if m.role == "user"), "")
