"""The data files that the task pages load on demand.

A page opened from disk may not fetch, so each file is a script that hands over deflated JSON.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import orjson

from twentyfold.costs import CostLine
from twentyfold.messages import Message, Request
from twentyfold.report import groups, numbers, wording
from twentyfold.report.changes import changes
from twentyfold.report.reading import token_totals
from twentyfold.schema import Json
from twentyfold.suite import Baseline
from twentyfold.trial.record import Trial
from twentyfold.verdict import ErrorLine, Verdict

_MOST_FILES = 256
_TOKEN_CLASSES = ("input", "cache_read", "cache_write", "output", "reasoning")


def write_data(path: Path, data: Json) -> None:
    packed = base64.b64encode(zlib.compress(orjson.dumps(data), 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b'twentyfoldData("%b");\n' % packed)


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


class TaskPack:
    """One model's trials of one task. They repeat each other, so each text is stored once."""

    def __init__(self, baseline: Baseline | None) -> None:
        self._baseline = baseline
        self._texts: dict[str, int] = {}
        self._trials: dict[str, Json] = {}

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def add(
        self,
        repeat: int,
        trial: Trial | None,
        outcome: Verdict | ErrorLine,
        cost: CostLine | None,
        judging: Iterable[Request],
    ) -> None:
        requests = [*(trial.requests if trial else ()), *judging]
        packed = _outcome(outcome) | {"spending": _spending(requests, cost)}
        packed["notes"] = [*(trial.notes if trial else ()), *(cost.notes if cost else ())]
        if trial and trial.messages:
            packed["messages"] = [self._message(message) for message in trial.messages]
            packed["reply"] = self._text(trial.last_reply)
            packed["end"] = wording.ENDS[trial.end]
        if trial and trial.end != "error" and self._baseline and self._baseline.state is not None:
            packed["changes"], packed["moreChanges"] = changes(self._baseline.state, trial.delta)
        self._trials[str(repeat)] = packed

    def _message(self, message: Message) -> Json:
        packed: Json = {"role": message.role, "text": self._text(message.text)}
        if message.calls:
            packed["calls"] = [[c.name, self._text(c.arguments)] for c in message.calls]
        if message.is_error:
            packed["error"] = True
        if message.direct:
            packed["role"] = "direct"
        return packed

    def packed(self) -> Json:
        return {
            "system": self._baseline.system if self._baseline else [],
            "tools": [tool.name for tool in self._baseline.tools] if self._baseline else [],
            "texts": list(self._texts),
            "trials": self._trials,
        }


def _outcome(outcome: Verdict | ErrorLine) -> Json:
    if isinstance(outcome, ErrorLine):
        return {"error": f"{outcome.kind.value}: {outcome.message}"}
    return {
        "effects": [groups.shown(effect) for effect in outcome.effects],
        "rubrics": [[rubric.question, rubric.answer] for rubric in outcome.rubrics],
        "rules": [str(rule) for rule in outcome.failed_rules],
        "reason": None if outcome.broken_rules else outcome.reason,
        "fooled": [] if outcome.passed else outcome.weak_graders,
    }


def _spending(requests: list[Request], cost: CostLine | None) -> list[list[str]]:
    """A row for each role: requests, uncached, cached, written, output, reasoning and cost."""
    by_role: defaultdict[str, list[Request]] = defaultdict(list)
    for request in requests:
        by_role[request.role].append(request)
    prices: Mapping[str, Json] = {str(k): v for k, v in cost.usd.items()} if cost else {}
    rows = []
    for role in dict.fromkeys([*by_role, *prices]):
        made = by_role[role]
        tokens = token_totals(made)
        if tokens:
            tokens["cache_write"] += tokens["cache_write_1h"]
        counts = [len(made) or None, *map(tokens.get, _TOKEN_CLASSES)]
        name = f"{role} (estimated)" if any(request.estimated for request in made) else role
        rows.append([name, *map(numbers.count, counts), numbers.usd(prices.get(role))])
    return rows
