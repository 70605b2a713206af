"""What a model's metrics say of its replies and endings, from one reading of each file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from twentyfold.errors import ErrorKind
from twentyfold.pricing.payers import undated
from twentyfold.records.costs import UsageLine
from twentyfold.store.results import ModelFiles

MOST_WARNINGS = 12


class ReplyTally:
    def __init__(self, usage: Iterable[UsageLine], *, is_own: bool = False) -> None:
        """Replaced attempts count only as restarts. An own agent may ask several models."""
        self.restarted: set[tuple[str, int]] = set()
        self._notes: Counter[tuple[str, str]] = Counter()
        self._answerers: dict[str, set[tuple[str, str | None]]] = {}
        for line in usage:
            if line.restarted:
                self.restarted.add((line.task, line.repeat))
            for request in () if line.replaced else line.requests:
                for note in request.notes:
                    self._notes[request.role, note] += 1
                used = request.trouble is not ErrorKind.OTHER_MODEL
                if request.role == "agent" and request.model and used:
                    asked = request.uses or (undated(request.model) if is_own else "")
                    self._answerers.setdefault(asked, set()).add((request.model, request.provider))

    def answered_by(self) -> list[list[str]]:
        """For each model that was asked, who answered."""
        return [_named(self._answerers[asked]) for asked in sorted(self._answerers)]

    def warnings(self) -> list[str]:
        """What was odd about the replies, the most frequent first."""
        ranked = sorted(self._notes.items(), key=lambda item: (-item[1], item[0]))
        warnings = [
            f"{count:,} of the {role}'s replies {note}."
            for (role, note), count in ranked[:MOST_WARNINGS]
        ]
        if more := len(ranked) - len(warnings):
            warnings.append(f"{more:,} rarer notes on replies are in usage.jsonl.")
        return warnings


def _named(seen: set[tuple[str, str | None]]) -> list[str]:
    # A reply that leaves out its provider is no sign of a change.
    seen = seen - {(model, None) for model, provider in seen if provider}
    return sorted(f"{model} ({provider})" if provider else model for model, provider in seen)


@dataclass
class EndingTally:
    ends: Counter[str] = field(default_factory=Counter)
    crashes: Counter[str] = field(default_factory=Counter)
    direct_access: bool = False


def tally_endings(files: ModelFiles) -> EndingTally:
    judgements = files.judgements() if files.judgements_path.exists() else ()
    refused, tally = {(j.task, j.repeat) for j in judgements if j.refusal}, EndingTally()
    for verdict in files.verdicts():
        is_refused = (verdict.task, verdict.repeat) in refused
        tally.ends["judge_refused" if is_refused else verdict.end] += 1
        if verdict.crash:
            tally.crashes[verdict.crash] += 1
        tally.direct_access |= verdict.direct_access
    return tally
