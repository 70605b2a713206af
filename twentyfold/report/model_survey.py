"""Read one model's results once: pack its trials, and keep what the pages sum up."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import from_json

from twentyfold.files import parse
from twentyfold.records.pins import Pins
from twentyfold.records.verdict import ErrorLine, Verdict
from twentyfold.report import wording
from twentyfold.report.causes import Causes
from twentyfold.report.groups import TaskFailures, searched
from twentyfold.report.packing import Shelf, TaskPack, but_for_repeat, read_data, write_data
from twentyfold.report.reading import read_outcomes
from twentyfold.sandbox.pool import answer_jobs
from twentyfold.schema import Json, Record
from twentyfold.stats.outcomes import TaskOutcomes, curve_of
from twentyfold.stats.rates import CurvePoint
from twentyfold.store.results import ModelFiles, Results, TaskTrials

LETTERS = dict(zip(wording.SIGNATURES, "TNIW", strict=True))
_FILE = "survey.js"


@dataclass
class TaskSurvey:
    """One model's trials of a task."""

    marks: str
    """A letter for each trial."""
    standing: str
    flagged: list[int]
    """The repeats with a flag on the simulated user."""
    failures: TaskFailures
    searched: list[str]
    gained_by: str | None
    """The one cause whose mending would make the task dependable."""
    opening: str = ""
    place: tuple[int, int] = (0, 0)
    """Where the trials are packed."""


@dataclass
class ModelSurvey:
    curve: list[CurvePoint]
    tasks: dict[str, TaskSurvey] = field(default_factory=dict)
    causes: Causes = field(default_factory=Causes)
    troubles: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    """Failed trials with each kind of flag. `failed` and `passed` count those with any."""
    flags_checked: bool = False

    @property
    def standings(self) -> Counter[str]:
        return Counter(task.standing for task in self.tasks.values())

    def add(
        self, model: str, task: str, outcomes: TaskOutcomes, lines: list[Verdict | ErrorLine]
    ) -> None:
        verdicts = [line for line in lines if isinstance(line, Verdict)]
        self.troubles.update(line.kind.value for line in lines if isinstance(line, ErrorLine))
        whole = not (outcomes.errors or outcomes.not_run or outcomes.is_of_short_night)
        gained_by = self.causes.count_task(model, verdicts, whole=whole)
        marks, failures = ["_"] * outcomes.repeats, TaskFailures()
        for line in lines:
            marks[line.repeat] = _mark(line)
        for verdict in verdicts:
            failures.add(model, verdict)
            self.flags_checked |= verdict.user_flags is not None
            if kinds := [flag.kind for flag in verdict.user_flags or ()]:
                self.flags.update(["passed"] if verdict.passed else ["failed", *kinds])
        flagged = [verdict.repeat for verdict in verdicts if verdict.user_flags]
        unlike = {but_for_repeat(v): v for v in verdicts if not v.passed}
        texts = [*dict.fromkeys(text for v in unlike.values() for text in searched(v))]
        standing = _standing(outcomes)
        self.tasks[task] = TaskSurvey("".join(marks), standing, flagged, failures, texts, gained_by)


@cache
def _as_json() -> TypeAdapter[ModelSurvey]:
    return TypeAdapter(ModelSurvey)


def read_survey(folder: Path) -> ModelSurvey:
    return _as_json().validate_json(read_data(folder / _FILE))


@contextmanager
def _without_collection() -> Iterator[None]:
    """Looking for cycles among millions of objects that have none takes a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def write_survey(results: Results, pins: Pins, model: str, folder: Path) -> None:
    files = results.model(model)
    lines, table = read_outcomes(files, pins)
    by_task: dict[str, list[Verdict | ErrorLine]] = {task: [] for task in table}
    for line in lines:
        by_task[line.task].append(line)
    survey = ModelSurvey(curve_of(table.values()))
    for task, outcomes in table.items():
        survey.add(model, task, outcomes, by_task[task])
    _pack_trials(model, files, by_task, survey, Shelf(folder, len(table)))
    write_data(folder / _FILE, _as_json().dump_python(survey, mode="json"))


def _pack_trials(
    model: str,
    files: ModelFiles,
    unpacked: dict[str, list[Verdict | ErrorLine]],
    survey: ModelSurvey,
    shelf: Shelf,
) -> None:
    judging: defaultdict[tuple[str, int], list[Json]] = defaultdict(list)
    for judgement in files.judgements() if files.judgements_path.exists() else ():
        judging[judgement.task, judgement.repeat] += (r.model_dump() for r in judgement.requests)

    def pack(task: str, stored: Json) -> None:
        packed = TaskPack(stored.get("baseline"), stored.get("brief"))
        trials = {trial["repeat"]: trial for trial in stored.get("trials", ())}
        for outcome in unpacked.pop(task):
            trial = trials.get(outcome.repeat, {})
            packed.add(trial, outcome, judging.get((task, outcome.repeat), ()))
            if isinstance(outcome, Verdict):
                survey.causes.count_calls(model, outcome, trial.get("messages", ()))
        survey.tasks[task].opening = _opening(stored)
        survey.tasks[task].place = shelf.put(packed.packed())

    for place, text in files.trial_lines() if files.trials_path.exists() else ():
        try:
            stored = from_json(text)
            if stored.get("format") != TaskTrials.model_fields["format"].default:
                stored = parse(TaskTrials, text, place).model_dump()
            if stored["task"] in unpacked:
                pack(stored["task"], stored)
        except (ValueError, LookupError, TypeError, AttributeError):
            parse(TaskTrials, text, place)  # If the line is at fault, this says how.
            raise
    # A verdict whose conversation was not kept still gets its page.
    for task in list(unpacked):
        pack(task, {})
    shelf.flush()


def _standing(outcomes: TaskOutcomes) -> str:
    """A task is `open` while trials without a verdict could still change the answer."""
    if outcomes.is_of_short_night:
        return "open"
    if outcomes.dependable:
        return "always"
    if outcomes.dependable is False and outcomes.passed:
        return "flaky"
    return "never" if len(outcomes.trials) - outcomes.errors == outcomes.repeats else "open"


def _mark(outcome: Verdict | ErrorLine) -> str:
    if not isinstance(outcome, Verdict):
        return "E"
    return "P" if outcome.passed else LETTERS.get(outcome.signature or "", "F")


def _opening(stored: Json) -> str:
    messages = (m for trial in stored.get("trials", ()) for m in trial.get("messages", ()))
    said = (message.get("text", "") for message in messages if message["role"] == "user")
    return str((stored.get("baseline") or {}).get("opening") or next(said, ""))


class SurveyJob(Record):
    results: Path
    folders: dict[str, Path]
    """By model."""


class SurveyWorker:
    async def do(self, job: SurveyJob) -> SurveyJob:
        source = Results(job.results)
        for model, folder in job.folders.items():
            write_survey(source, source.pins(), model, folder)
        return job

    async def aclose(self) -> None:
        pass


if __name__ == "__main__":
    answer_jobs(SurveyWorker(), SurveyJob)
