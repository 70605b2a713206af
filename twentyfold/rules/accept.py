"""Values that need not equal the reference's.

In the rows that the reference writes, each value that meets its rule is replaced by the rule, in
the expected and the final state alike. The states are then compared as usual, so accepted values
work together with generated ids and unordered lists.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from twentyfold.rules.matchers import Matcher, matches
from twentyfold.schema import Json

EVERY = "*"
_Row: TypeAlias = dict[str, Json]


@dataclass(frozen=True, repr=False)
class Accepted:
    """One entry of `accept`. In a masked row it also stands for the value that met it."""

    table: str
    path: tuple[str, ...]
    """A column, then keys or indexes into its JSON."""
    matcher: Matcher
    unordered: bool = False
    inherited: bool = False
    """It is the domain's, so a task may have no use for it."""

    @property
    def field(self) -> str:
        return ".".join(self.path)

    @property
    def name(self) -> str:
        return f"accept {self.table}.{self.field}"

    def __repr__(self) -> str:
        return f"<{self.name}>"  # Unquoted, so no stored text can pass for it.

    def allows(self, value: Json) -> bool:
        return matches(self.matcher, value, unordered=self.unordered)

    def values(self, row: _Row) -> list[Json]:
        """What the row holds at this path. What is absent is None."""
        found: list[Json] = []
        self.changed(row, found.append)
        return found

    def changed(self, row: _Row, change: Callable[[Json], Json]) -> _Row:
        """A copy of the row with each value at this path changed."""
        return _changed(row, self.path, change)

    def masked(self, row: _Row) -> _Row:
        if not any(map(self.allows, self.values(row))):
            return row
        return self.changed(row, lambda value: self if self.allows(value) else value)


def _changed(value: Json, path: Sequence[str], change: Callable[[Json], Json]) -> Json:
    if not path:
        return change(value)
    step, rest, inner = path[0], path[1:], value
    if isinstance(value, str):  # Many schemas keep JSON in a text column.
        with suppress(ValueError, RecursionError):
            inner = json.loads(value)
    if isinstance(inner, list):
        return [
            _changed(item, rest, change) if step in (EVERY, str(index)) else item
            for index, item in enumerate(inner)
        ]
    if isinstance(inner, dict) and step == EVERY:
        return {key: _changed(item, rest, change) for key, item in inner.items()}
    if isinstance(inner, dict | None) and step != EVERY:
        inner = inner or {}
        return inner | {step: _changed(inner.get(step), rest, change)}
    return value


def masked(row: _Row, rules: Sequence[Accepted]) -> _Row:
    for rule in rules:
        row = rule.masked(row)
    return row


def spelled_out(value: Json) -> Json:
    """A masked value with each rule in it as it was written."""
    if isinstance(value, dict):
        return {key: spelled_out(item) for key, item in value.items()}
    if isinstance(value, list):
        return [spelled_out(item) for item in value]
    return value.matcher if isinstance(value, Accepted) else value


def by_table(rules: Sequence[Accepted]) -> Mapping[str, list[Accepted]]:
    tables: dict[str, list[Accepted]] = {}
    for rule in rules:
        tables.setdefault(rule.table, []).append(rule)
    return tables


def written(
    start: Sequence[_Row], rows: Sequence[_Row], key: Sequence[str]
) -> Iterator[tuple[int, _Row | None]]:
    """The position of each row that is new or changed, and the starting row with its key."""
    left = Counter(map(_text, start))
    origins = {key_of(row, key): row for row in start} if key else {}
    for position, row in enumerate(rows):
        text = _text(row)
        left[text] -= 1
        if left[text] < 0:
            yield position, origins.get(key_of(row, key))


def written_values(
    rule: Accepted, start: Sequence[_Row], rows: Sequence[_Row], key: Sequence[str]
) -> Iterator[tuple[int, Json]]:
    """Each value that was put at the rule's path, after the position of its row."""
    for position, origin in written(start, rows, key):
        before = rule.values(origin) if origin else []
        for value in rule.values(rows[position]):
            if value is not None and value not in before:
                yield position, value


def key_of(row: _Row, key: Sequence[str]) -> str:
    return _text([row.get(column) for column in key])


def _text(value: Json) -> str:
    return json.dumps(value, sort_keys=True)
