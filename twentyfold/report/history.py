"""Published campaigns over time."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from twentyfold.metrics import Metrics
from twentyfold.report import numbers, wording
from twentyfold.report.blocks import (
    Axis,
    Block,
    Cell,
    Column,
    Document,
    Lines,
    Notice,
    Section,
    Series,
    Table,
    Text,
)

_CURRENT = "this result"


@dataclass(frozen=True)
class HistoryEntry:
    tag: str
    date: datetime.date | str
    """A date, or text that starts with one in ISO form."""
    metrics: Metrics
    regressed: Sequence[str] = ()
    """The models that the regression gate found worse."""


def history_document(metrics: Metrics, history: Sequence[HistoryEntry]) -> Document:
    if not history:
        text = Text(
            "No published result is listed here. Tag a result with `twentyfold publish`; "
            "`twentyfold view` then shows every published one on this page."
        )
        return Document("History", [Section("", [text])])
    entries = sorted(history, key=lambda entry: str(entry.date))
    if all(entry.metrics != metrics for entry in entries):
        entries.append(HistoryEntry(_CURRENT, "unpublished", metrics))
    regressions: list[Block] = [
        Notice(f"{', '.join(e.regressed)} regressed in {e.tag} ({_day(e)}).", "bad")
        for e in reversed(entries)
        if e.regressed
    ]
    charts = [
        _trend(entries, "pass@1", "pass_at_1", "percent"),
        _trend(entries, "Cost per success", "cost_per_success_usd", "usd"),
    ]
    return Document(
        "History",
        [Section("", [*regressions[:3], *charts]), Section("Results", [_table(entries)])],
        f"{numbers.counted(len(history), 'published result')}.",
    )


def _day(entry: HistoryEntry) -> str:
    return str(entry.date) if entry.tag == _CURRENT else str(entry.date)[:10]


def _drawn(entry: HistoryEntry, name: str, figure: str) -> float | None:
    """Errors count as unsuccessful, so an outage would be drawn as a fall of the model's."""
    model = entry.metrics.models.get(name)
    return getattr(model, figure) if model and (model.complete or name in entry.regressed) else None


def _trend(entries: list[HistoryEntry], title: str, figure: str, unit: numbers.Unit) -> Lines:
    names = dict.fromkeys(name for e in reversed(entries) for name in wording.ranked(e.metrics))
    places = [entry.tag.removeprefix("result/") for entry in entries]
    series = [
        Series(
            name,
            [
                (place, _drawn(entry, name, figure))
                for place, entry in zip(places, entries, strict=True)
            ],
            [
                place
                for place, entry in zip(places, entries, strict=True)
                if name in entry.regressed and figure == "pass_at_1"
            ],
        )
        for name in names
    ]
    note = "A cross marks a regression." if any(line.flagged for line in series) else ""
    if not all(entry.metrics.complete for entry in entries):
        note += " Incomplete results are in the table only."
    return Lines(title, Axis("Result, oldest first"), Axis(title, unit), series, note)


def _table(entries: list[HistoryEntry]) -> Table:
    rows: list[list[Cell | numbers.Number | str]] = [
        [
            Cell(entry.tag, _day(entry)),
            Cell(name, ", ".join(model.labels)),
            Cell("\N{BALLOT X} regressed", shade=0.6) if name in entry.regressed else "",
            Cell(model.pass_at_1, numbers.interval(model.pass_at_1_interval)),
            Cell(model.observed_k_of_k, f"of {model.tasks:,} at {model.repeats}/{model.repeats}"),
            model.cost_per_success_usd,
            model.errors,
        ]
        for entry in reversed(entries)
        for name, model in wording.ranked(entry.metrics).items()
    ]
    return Table(
        [
            "Result",
            "Model",
            "Regression",
            Column("pass@1", "percent"),
            Column("Dependable tasks", "count"),
            Column("Cost per success", "usd"),
            Column("Errors", "count"),
        ],
        rows,
        note="Results on different tasks or settings do not compare directly. "
        "`twentyfold compare` pairs two of them task by task.",
    )
