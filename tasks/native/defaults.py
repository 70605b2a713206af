"""Keep the real time and random values out of a task's starting rows.

Trials are run and graded in different processes, each of which seeds its own database. A default
that differed between them would show as something the agent did.
"""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Column, Sequence, types

from twentyfold.sandbox.sql_state import stored_type

Kind = Literal["steady", "now", "varies"]
_NOW = re.compile(
    r"\(*(now\(\)|current_(timestamp|date)(\(\d?\))?|localtimestamp|date(time)?\('now'\)"
    r"|timezone\('utc'(::text)?, now\(\)\)|now\(\) at time zone 'utc'(::text)?)\)*"
)
_VARIES = re.compile(r"(now|uuid\w*|random\w*|_timestamp|unixepoch)\(|'now'|(current_|local)[td]")
_NEXT_VALUE = re.compile(r"nextval\('(.+)'(::regclass)?\)")


def sequence_of(column: Column[Any]) -> Sequence | str | None:
    """The sequence whose next number is the column's default, whether or not it owns it."""
    if isinstance(column.default, Sequence):
        return column.default
    found = _NEXT_VALUE.fullmatch(str(getattr(column.server_default, "arg", "")))
    is_text = isinstance(stored_type(column.type), types.String)
    return found[1].replace("''", "'") if found and not is_text else None


def is_generated(column: Column[Any]) -> bool:
    counted = column.identity is not None or sequence_of(column) is not None
    return counted or kind_of(column, on_update=False) == "varies"


def kind_of(column: Column[Any], *, on_update: bool) -> Kind:
    """What the column gets when a row leaves it out."""
    default = column.onupdate if on_update else column.default or column.server_default
    source = getattr(default, "arg", None)
    if getattr(default, "is_callable", False):
        return _kind_of_function(source)
    if source is None or isinstance(source, str):
        return "steady"
    sql = str(source).lower()
    return "now" if _NOW.fullmatch(sql) else "varies" if _VARIES.search(sql) else "steady"


def _kind_of_function(function: Any) -> Kind:
    try:
        one, two = function(None), function(None)
    except (AttributeError, TypeError):  # It computes the value from the rest of the row.
        return "steady"
    if isinstance(one, datetime):
        nows = [datetime.now(one.tzinfo), datetime.now(UTC).replace(tzinfo=one.tzinfo)]
        if any(abs(now - one) < timedelta(minutes=1) for now in nows):
            return "now"
    elif one == date.today():
        return "now"
    return "steady" if one == two else "varies"


def from_clock(column: Column[Any], clock: datetime) -> date | str:
    kind = stored_type(column.type)
    if isinstance(kind, types.DateTime):
        return clock if kind.timezone else clock.replace(tzinfo=None)
    return clock.date() if isinstance(kind, types.Date) else f"{clock:%Y-%m-%d %H:%M:%S}"
