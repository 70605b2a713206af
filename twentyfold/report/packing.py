"""The data files that the task pages load on demand.

A page opened from disk may not fetch, so each file is a script that hands over deflated JSON.
Trials are packed from their stored JSON, which leaves out defaults: making a record of every
message would take longer than all the rest of the report.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson

from twentyfold.records.costs import CostLine
from twentyfold.records.messages import Usage
from twentyfold.records.times import TrialTimes
from twentyfold.records.verdict import ErrorLine, Verdict
from twentyfold.report import groups, steps, wording
from twentyfold.report.changes import changes
from twentyfold.report.times import time_note
from twentyfold.schema import Json
from twentyfold.text import numbers

_MOST_FILES = 256
_SHOWN_TOKENS = ("input", "cache_read", "cache_write", "output", "reasoning")
_TOKEN_CLASSES = tuple(Usage.model_fields)
_BEFORE, _AFTER = b'twentyfoldData("', b'");\n'


def write_data(path: Path, data: Json) -> None:
    packed = base64.b64encode(zlib.compress(orjson.dumps(data), 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_BEFORE + packed + _AFTER)


def read_data(path: Path) -> bytes:
    """The JSON text that `write_data` packed."""
    return zlib.decompress(base64.b64decode(path.read_bytes()[len(_BEFORE) : -len(_AFTER)]))


class Shelf:
    """Spreads entries over a bounded number of files, holding one file's worth at a time."""

    def __init__(self, folder: Path, entries: int) -> None:
        self._folder = folder
        self._per_file = max(1, -(-entries // _MOST_FILES))
        self._file = 0
        self._held: list[Json] = []

    def put(self, entry: Json) -> tuple[int, int]:
        """Return the entry's file, and its position there."""
        place = self._file, len(self._held)
        self._held.append(entry)
        if len(self._held) == self._per_file:
            self.flush()
        return place

    def flush(self) -> None:
        if self._held:
            write_data(self._folder / f"{self._file}.js", self._held)
            self._file, self._held = self._file + 1, []


def but_for_repeat(outcome: Verdict | ErrorLine) -> str:
    """The same for a task's trials that came out alike, which need wording only once."""
    return outcome.model_dump_json(exclude={"repeat"})


class TaskPack:
    """One model's trials of one task. They repeat each other, so each text is stored once."""

    def __init__(self, baseline: Json, brief: str | None) -> None:
        self._baseline, self._brief = baseline or {}, brief
        self._texts: dict[str, int] = {}
        self._trials: dict[str, Json] = {}
        self._outcomes: dict[str, Json] = {}

    def add(self, trial: Json, outcome: Verdict | ErrorLine, judging: Iterable[Json]) -> None:
        """`trial` is empty if the conversation was not kept."""
        if (alike := but_for_repeat(outcome)) not in self._outcomes:
            self._outcomes[alike] = _outcome(outcome)
        packed = dict(self._outcomes[alike])
        packed["tokens"] = _tokens([*trial.get("requests", ()), *judging])
        packed["notes"] = [*filter(None, [trial.get("crash")]), *trial.get("notes", ())]
        end, start = trial.get("end", "error"), self._baseline.get("state")
        if messages := trial.get("messages"):
            packed["messages"] = self._messages(messages)
            packed["end"] = wording.ENDS[end]
        if end != "error" and start is not None:
            packed["changes"], packed["moreChanges"] = changes(start, trial.get("delta"))
        self._trials[str(outcome.repeat)] = packed

    def _messages(self, messages: list[Json]) -> list[Json]:
        texts, packed = self._texts, []
        for message in messages:
            text = texts.setdefault(message.get("text", ""), len(texts))
            one = {"role": "direct" if message.get("direct") else message["role"], "text": text}
            if message.get("notice"):
                one["role"] = "check"
            if calls := message.get("calls"):
                one["calls"] = [
                    [call["name"], texts.setdefault(call["arguments"], len(texts))]
                    for call in calls
                ]
            if message.get("is_error"):
                one["error"] = True
            if actions := message.get("actions"):
                one["actions"] = self._messages(actions)
            packed.append(one)
        return packed

    def packed(self) -> Json:
        return {
            "brief": self._brief and self._brief.strip(),
            "opening": self._baseline.get("opening"),
            "history": list(_in_lines(self._baseline.get("history", ()))),
            "system": self._baseline.get("system", []),
            "tools": [tool["name"] for tool in self._baseline.get("tools", ())],
            "texts": list(self._texts),
            "trials": self._trials,
        }


def _in_lines(history: Iterable[Json]) -> Iterator[str]:
    for message in history:
        yield from _in_lines(message.get("actions", ()))
        if message.get("text"):
            yield f"{message['role']}: {message['text']}"
        yield from (f"call: {c['name']} {c['arguments']}" for c in message.get("calls", ()))


def _outcome(outcome: Verdict | ErrorLine) -> Json:
    if isinstance(outcome, ErrorLine):
        return {"error": f"{outcome.kind.value}: {outcome.message}"}
    is_told = outcome.broken_rules or outcome.crash
    return {
        "effects": [groups.shown(effect) for effect in outcome.effects],
        "steps": [
            {
                **vars(step),
                "text": steps.sentence(step, outcome.effects),
                "wrong": steps.wrong_arguments(step),
            }
            for step in steps.mistakes(outcome)
        ],
        "flags": [[flag.message, wording.user_flag(flag)] for flag in outcome.user_flags or ()],
        "rubrics": [[rubric.question, rubric.answer] for rubric in outcome.rubrics],
        "rules": [] if outcome.passed else wording.failed_rules(outcome),
        "reason": outcome.reason if outcome.effects and not is_told else None,
        "fooled": [] if outcome.passed else outcome.weak_graders,
    }


def _tokens(requests: list[Json]) -> dict[str, Json]:
    """For each role, whether its usage is estimated, its requests, and its tokens by class."""
    by_role: defaultdict[str, list[Json]] = defaultdict(list)
    for request in requests:
        by_role[request["role"]].append(request)
    return {
        role: [any(request.get("estimated") for request in made), len(made), *_totals(made)]
        for role, made in by_role.items()
    }


def _totals(requests: list[Json]) -> list[int | None]:
    """Unknown if a reply had no usage, or the zeros that some gateways fill in."""
    totals = dict.fromkeys(_TOKEN_CLASSES, 0)
    for request in requests:
        usage = request.get("usage") or {}
        if not any(usage.values()) and not request.get("trouble"):
            return [None] * len(_SHOWN_TOKENS)
        for name, tokens in usage.items():
            totals[name] = totals.get(name, 0) + tokens
    totals["cache_write"] += totals["cache_write_1h"]
    return [totals[name] for name in _SHOWN_TOKENS]


def write_costs(
    path: Path, lines: Iterable[CostLine], tasks: Iterable[str], times: TrialTimes
) -> None:
    """Apart from the trials, which then stay as they are when only prices change."""
    costs: dict[str, dict[str, Json]] = {task: {} for task in tasks}
    for line in lines:
        if not line.replaced and line.task in costs:
            prices = {role: numbers.usd(usd) for role, usd in line.usd.items()}
            time = times.get(line.task, {}).get(line.repeat)
            notes = [time_note(time), *line.notes] if time else line.notes
            costs[line.task][str(line.repeat)] = [prices, notes]
    write_data(path, list(costs.values()))
