"""Find the real time or a random default in a graded value, where no later trial could match it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import Column, types

from twentyfold.rules.accept import EVERY, Accepted, by_table, masked
from twentyfold.sandbox.sql_state import stored_type
from twentyfold.schema import Json
from twentyfold.suite import TableRules, Tables
from twentyfold.tasks.native.defaults import kind_of
from twentyfold.tasks.native.layout import Layout

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?")
_UNITS = (1, 1000, 1_000_000)
"""A Unix time counts seconds, milliseconds or microseconds."""


def real_time_in(
    states: Sequence[Tables],
    rules: Mapping[str, TableRules],
    accept: Sequence[Accepted],
    began: datetime,
    clock: datetime | None,
) -> str | None:
    """What to tell the author if a value holds a moment since `began` that is not the clock's."""
    first, last = began.timestamp() - 1, datetime.now(UTC).timestamp()
    pinned, accepted = clock and clock.timestamp(), by_table(accept)
    for table, rule in rules.items():
        for stored in (row for state in states for row in state[table]):
            for column, value in masked(stored, accepted.get(table, ())).items():
                for path, moment in () if column in rule.ignored else _moments(value, ""):
                    if first <= moment <= last and moment != pinned:
                        name = f"{table}.{column}{path}"
                        mend = (
                            f"`{name}: any` to accept" if path else f"it to tables.{table}.ignore"
                        )
                        return (
                            f"{name} gets the real time, which no trial can match. Take it from a "
                            f"pinned clock, or add {mend} in domain.yaml."
                        )
    return None


def suspect_columns(
    layout: Layout, accept: Sequence[Accepted], clock: datetime | None
) -> list[Column[Any]]:
    """The graded columns whose default is random, or is today's date and not the clock's."""
    freed = {(rule.table, rule.path[0]) for rule in accept}
    pinned = clock is not None and clock.date() not in _today()
    return [
        column
        for name, rule in layout.rules.items()
        for column in layout.metadata.tables[name].columns
        if column.name not in {*rule.ignored, *rule.key, *rule.references}
        and (name, column.name) not in freed
        and (
            (kind := kind_of(column, on_update=False)) == "varies"
            or (kind == "now" and pinned and isinstance(stored_type(column.type), types.Date))
        )
    ]


def unsteady_default(
    columns: Sequence[Column[Any]], start: Tables, once: Tables, again: Tables
) -> str | None:
    """What to tell the author, given the states that two runs of the reference leave."""
    for column in columns:
        table, name = column.table.key, str(column.name)
        old, one, two = (Counter(str(row[name]) for row in s[table]) for s in (start, once, again))
        by_date = kind_of(column, on_update=False) == "now"
        if one != two or (by_date and (one - old).keys() & set(map(str, _today()))):
            return (
                f"{table}.{name} gets {'the real date' if by_date else 'a random value'}, which a "
                f"later trial cannot match. Add it to tables.{table}.ignore in domain.yaml."
            )
    return None


def _today() -> set[date]:
    return {date.today(), datetime.now(UTC).date()}


def _moments(value: Json, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _moments(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _moments(item, f"{path}.{EVERY}")
    elif isinstance(value, int | float) and 1e9 < value < 1e16:
        yield from ((path, value / unit) for unit in _UNITS)
    elif isinstance(value, str):
        for found in _MOMENT.finditer(value):
            with suppress(ValueError):
                moment = datetime.fromisoformat(found[0])
                yield path, (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
