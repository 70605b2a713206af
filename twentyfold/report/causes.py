"""Count the tools, errors and fields that turn up in failed trials."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

from twentyfold.report import wording
from twentyfold.report.reading import with_tools
from twentyfold.trial.record import Trial
from twentyfold.verdict import Verdict

_REPORTED_ERROR = re.compile(r'\s*\{\s*"error"\s*:\s*"')
_PARTICULAR = re.compile(r"[\w@.-]*[\d@](?:[\w@.-]*\w)?")
_LONGEST = 160


@dataclass
class Cause:
    """How often something turned up. A trial counts once, however many times it did."""

    failed: int = 0
    passed: int = 0
    tasks: set[str] = field(default_factory=set)
    details: Counter[str] = field(default_factory=Counter)
    example: dict[str, str | int] = field(default_factory=dict)
    """The first failed trial."""

    def count(self, model: str, verdict: Verdict, detail: str = "") -> None:
        if verdict.passed:
            self.passed += 1
            return
        self.failed += 1
        self.tasks.add(verdict.task)
        self.details[detail] += 1
        if not self.example:
            self.example = {"task": verdict.task, "model": model, "repeat": verdict.repeat}

    def absorb(self, other: "Cause") -> None:
        self.failed += other.failed
        self.passed += other.passed
        self.tasks |= other.tasks
        self.details.update(other.details)
        self.example = self.example or other.example


Tally: TypeAlias = defaultdict[tuple[str, ...], Cause]


@dataclass
class Causes:
    failed: int = 0
    passed: int = 0
    tools: Tally = field(default_factory=lambda: defaultdict(Cause))
    errors: Tally = field(default_factory=lambda: defaultdict(Cause))
    fields: Tally = field(default_factory=lambda: defaultdict(Cause))

    def count_verdict(self, model: str, verdict: Verdict) -> None:
        self.passed += verdict.passed
        self.failed += not verdict.passed
        details = {}
        for effect in [] if verdict.passed else verdict.effects:
            if effect.field is None:
                details[effect.table, effect.kind] = "a whole row"
            else:
                actual, expected = (wording.value(v)[:60] for v in (effect.actual, effect.expected))
                place = f"{effect.table}.{effect.field}"
                details[place, effect.kind] = f"{actual}, expected {expected}"
        for key, detail in details.items():
            self.fields[key].count(model, verdict, detail)

    def count_calls(self, model: str, verdict: Verdict, trial: Trial) -> None:
        errors = {
            ((tool or "unknown")[:_LONGEST], _pattern(message.text)): None
            for tool, message in with_tools(trial.messages)
            if message.is_error
        }
        for key in errors:
            self.errors[key].count(model, verdict)
        for tool in dict.fromkeys(tool for tool, _ in errors):
            self.tools[(tool,)].count(model, verdict)

    def absorb(self, other: "Causes") -> None:
        self.failed += other.failed
        self.passed += other.passed
        pairs = (self.tools, other.tools), (self.errors, other.errors), (self.fields, other.fields)
        for ours, theirs in pairs:
            for key, cause in theirs.items():
                ours[key].absorb(cause)


def _pattern(error: str) -> str:
    """An error without its ids, numbers and addresses, so that like errors count together."""
    text = error[:400]
    if found := _REPORTED_ERROR.match(text):
        text = re.split(r'(?<!\\)"\s*[,}]', text[found.end() :])[0].replace("\\n", " ")
    return " ".join(_PARTICULAR.sub("#", text).split())[:_LONGEST]
