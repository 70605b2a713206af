"""Read a database as JSON, with the same values on SQLite and PostgreSQL."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import asdict, is_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Column, Connection, Result, Row, ScalarResult, Table, inspect, select, types
from sqlalchemy.engine import Dialect, MappingResult

from twentyfold.sandbox.sql_values import json_of
from twentyfold.schema import Json

Convert = Callable[[Any], Json]
_EPOCH = datetime(1970, 1, 1)


def as_json(value: Any, other: Convert = str) -> Json:
    """Numbers stay numbers, times are ISO 8601 in UTC, and a model instance is its columns."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return as_json(value.value, other)
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return str(float(value))
        whole = isinstance(value, Decimal) and int(value.as_tuple().exponent) >= 0
        return int(value) if whole else float(value)
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value).isoformat().split("+")[0] + "Z"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, UUID | str):
        return str(value)
    if isinstance(value, Row):
        value = value._mapping
    if isinstance(value, Mapping):
        return {str(as_json(key)): as_json(item, other) for key, item in value.items()}
    if isinstance(value, list | tuple | Result | ScalarResult | MappingResult):
        return [as_json(item, other) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((as_json(item, other) for item in value), key=rank)
    if hasattr(value, "__mapper__"):
        columns = inspect(type(value)).column_attrs
        return {c.key: as_json(getattr(value, c.key), other) for c in columns}
    if isinstance(value, BaseModel):
        return as_json(value.model_dump(), other)
    if is_dataclass(value) and not isinstance(value, type):
        return as_json(asdict(value), other)
    return other(value)


def stored_type(kind: types.TypeEngine[Any]) -> types.TypeEngine[Any]:
    """The type under a user's type decorators."""
    while isinstance(kind, types.TypeDecorator) and not isinstance(kind, types.Interval):
        kind = kind.impl_instance
    return kind


def lists_enums(column: Column[Any]) -> bool:
    """PostgreSQL's driver would give such an array as one text."""
    kind = stored_type(column.type)
    return isinstance(kind, types.ARRAY) and isinstance(kind.item_type, types.Enum)


class StateReader:
    """Reads through the driver: it is quicker, and takes whatever another program has stored."""

    def __init__(self, tables: Iterable[Table], dialect: Dialect, enum_lists: bool) -> None:
        self._tables = {
            str(table.key): TableReader(table, dialect, enum_lists, any_value=False)
            for table in sorted(tables, key=lambda table: table.key)
        }

    def __call__(self, connection: Connection) -> dict[str, list[dict[str, Json]]]:
        with connection.begin(), closing(connection.connection.cursor()) as cursor:
            return {name: table.read(cursor) for name, table in self._tables.items()}


class TableReader:
    def __init__(self, table: Table, dialect: Dialect, enum_lists: bool, any_value: bool) -> None:
        names = dialect.identifier_preparer
        columns = ", ".join(
            names.quote(column.name) + "::text[]" * (enum_lists and lists_enums(column))
            for column in table.columns
        )
        main = "main." if dialect.name == "sqlite" and not table.schema else ""  # Not `temp`.
        self._query = f"SELECT {columns} FROM {main}{names.format_table(table)}"
        self._columns = [str(column.name) for column in table.columns]
        self._key = [str(column.name) for column in table.primary_key] or self._columns
        kinds = {str(column.name): stored_type(column.type) for column in table.columns}
        self._converters = {
            name: _converter(kind, dialect, any_value) for name, kind in kinds.items()
        }
        self._plain = {name: _plain_type(kind) for name, kind in kinds.items()}

    def read(self, cursor: Any) -> list[dict[str, Json]]:
        cursor.execute(self._query, ())
        rows = [dict(zip(self._columns, row, strict=True)) for row in cursor.fetchall()]
        for name, convert in self._converters.items():
            plain = self._plain[name]
            for row in rows:
                if (value := row[name]) is not None and type(value) is not plain:
                    row[name] = convert(value)
        # Sorted here because databases collate text differently.
        return sorted(rows, key=lambda row: [rank(row[name]) for name in self._key])


class IdReader:
    """Reads the ids that are texts. Every trial does, so plain ones come through the driver."""

    def __init__(self, tables: Mapping[str, Table], dialect: Dialect) -> None:
        self._keys = {
            name: key
            for name, table in tables.items()
            for key in table.primary_key
            if len(table.primary_key) == 1 and not isinstance(key.type, types.Integer)
        }
        self._plain = {
            name: str(select(key).compile(dialect=dialect))
            for name, key in self._keys.items()
            if type(key.type) in (types.String, types.Text, types.VARCHAR, types.TEXT)
        }

    def __call__(self, connection: Connection) -> dict[str, list[str]]:
        if not connection.in_transaction():
            connection.begin()  # So that the caller's rollback reaches the driver.
        ids = {}
        with closing(connection.connection.cursor()) as cursor:
            for name, key in self._keys.items():
                if name in self._plain:
                    cursor.execute(self._plain[name], ())
                rows = cursor.fetchall() if name in self._plain else connection.execute(select(key))
                ids[name] = [value for (value,) in rows if isinstance(value, str)]
        return ids


def _plain_type(kind: types.TypeEngine[Any]) -> type | None:
    """The type of the stored values that are JSON as they are."""
    if isinstance(kind, types.Integer):
        return int
    return str if isinstance(kind, types.String | types.Date) else None


def rank(value: Json) -> tuple[int, Any]:
    if isinstance(value, int | float):
        return 0, value
    return (1, value) if isinstance(value, str) else (2, json.dumps(value, sort_keys=True))


def _converter(kind: types.TypeEngine[Any], dialect: Dialect, any_value: bool) -> Convert:
    parse = _sqlite_parser(kind) if dialect.name == "sqlite" else None
    if any_value and parse is json.loads:
        return lambda stored: as_json(json_of(stored) if isinstance(stored, str) else stored)
    if parse is None:
        return as_json

    def convert(stored: Any) -> Json:
        if any_value and isinstance(stored, int) and abs(stored) >= 10**15:
            return stored  # As a decimal with a scale it would become a float, and lose digits.
        try:
            return as_json(parse(stored))
        except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
            return as_json(stored)  # SQLite lets any column hold anything.

    return convert


def _sqlite_parser(kind: types.TypeEngine[Any]) -> Convert | None:
    """From what SQLite stores to what PostgreSQL's driver would give."""
    if isinstance(kind, types.Numeric) and not isinstance(kind, types.Float):
        if kind.scale is None:
            return lambda number: Decimal(str(number))
        step = Decimal(10) ** -kind.scale
        return lambda number: Decimal(str(number)).quantize(step, ROUND_HALF_UP)
    parsers: list[tuple[type, Convert]] = [
        (types.Boolean, {0: False, 1: True}.__getitem__),
        (types.JSON, json.loads),
        (types.DateTime, datetime.fromisoformat),
        (types.Time, time.fromisoformat),
        (types.Interval, lambda text: datetime.fromisoformat(text) - _EPOCH),
        (types.Uuid, UUID),
    ]
    return next((parse for base, parse in parsers if isinstance(kind, base)), None)
