"""What changed in a backend's records. Nothing here can see the state that a task expects."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from twentyfold.schema import Json
from twentyfold.suite import Row, Session, Suite, Tables, ToolResult

_LONGEST_VALUE = 300


@runtime_checkable
class HasRecords(Protocol):
    def records(self, state: Json) -> Tables | None:
        """The backend's own rows in a `Session.state`, with nothing that is there for grading."""
        ...


def records_in(suite: Suite, state: Json) -> Tables | None:
    return suite.records(state) if isinstance(suite, HasRecords) else None


@dataclass(frozen=True)
class RowChange:
    table: str
    key: str
    """Such as `id=7`. Empty in a table whose rows no one column tells apart."""
    before: Row | None
    after: Row | None

    @property
    def place(self) -> str:
        return f"{self.table} {self.key}".strip()

    @property
    def fields(self) -> dict[str, tuple[Json, Json]]:
        old, new = self.before or {}, self.after or {}
        return {n: (old.get(n), new.get(n)) for n in old | new if old.get(n) != new.get(n)}

    def __str__(self) -> str:
        if self.before is not None and self.after is not None:
            moves = (f"{n} from {_shown(a)} to {_shown(b)}" for n, (a, b) in self.fields.items())
            return f"changed {self.place}: {', '.join(moves)}"
        row = self.after or self.before or {}
        values = ", ".join(f"{n} {_shown(v)}" for n, v in row.items() if v is not None)
        return f"{'added' if self.before is None else 'removed'} {self.place}: {values}"


@dataclass(frozen=True)
class Contents:
    """A backend's records, or its whole state where the suite cannot tell which those are."""

    records: Tables | None
    state: Json = None


@dataclass(frozen=True)
class Tried:
    """A call's result, with what the backend held before and after it."""

    result: ToolResult
    before: Contents | None = None
    after: Contents | None = None

    @property
    def wrote(self) -> bool:
        return self.before != self.after

    @property
    def changes(self) -> list[RowChange]:
        old, new = (held.records if held else None for held in (self.before, self.after))
        return [] if old is None or new is None else row_changes(old, new)


async def contents(suite: Suite, session: Session) -> Contents:
    return contents_of(suite, await session.state())


def contents_of(suite: Suite, state: Json) -> Contents:
    records = records_in(suite, state)
    return Contents(records, state if records is None else None)


def row_changes(start: Tables, final: Tables) -> list[RowChange]:
    return [
        change
        for table in sorted({*start, *final})
        if start.get(table) != final.get(table)
        for change in _in_table(table, start.get(table, ()), final.get(table, ()))
    ]


def _in_table(table: str, old: Sequence[Row], new: Sequence[Row]) -> Iterator[RowChange]:
    if (key := _key(old, new)) is None:
        was, now = (Counter(json.dumps(r, sort_keys=True) for r in rows) for rows in (old, new))
        yield from (RowChange(table, "", json.loads(r), None) for r in (was - now).elements())
        yield from (RowChange(table, "", None, json.loads(r)) for r in (now - was).elements())
        return
    before, after = ({_shown(row[key]): row for row in rows} for rows in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            yield RowChange(table, f"{key}={name}", before.get(name), after.get(name))


def _key(old: Sequence[Row], new: Sequence[Row]) -> str | None:
    """`id`, or else the first column, if it tells the rows of both states apart."""
    first = next((column for row in (*old, *new) for column in row), "id")
    for column in ("id", first):
        if all(len({_shown(r[column]) for r in s if column in r}) == len(s) for s in (old, new)):
            return column
    return None


def _shown(value: Json) -> str:
    """As JSON, so that no value can pass for a line of its own."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}... (cut short)"
