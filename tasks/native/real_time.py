"""Find the real time in a graded value, where no later trial could match it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from twentyfold.rules.accept import EVERY, Accepted, by_table, masked
from twentyfold.schema import Json
from twentyfold.suite import TableRules, Tables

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
