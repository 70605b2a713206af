"""Read chosen rows of an existing database, and all the rows that their foreign keys need."""

import json
import re
import sqlite3
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import types
from sqlalchemy.exc import DBAPIError

from twentyfold.errors import BadInput
from twentyfold.sandbox.sql import cause
from twentyfold.sandbox.sql_state import lists_enums
from twentyfold.secrets import redact
from twentyfold.tasks.native import schema
from twentyfold.tasks.native.partitions import join_partitions, links_of
from twentyfold.tasks.native.rows import way_out

StoredRow = dict[str, Any]
_CHOICE = re.compile(r"(?is)\s*(.+?)(?:\s+where\s+(.+))?\s*")
_KEYS_AT_ONCE = 200
# A value of any other PostgreSQL type is copied in that type's own spelling.
_KNOWN = (
    *(types.Integer, types.Numeric, types.Float, types.Boolean, types.String, types.Uuid),
    *(types.Date, types.DateTime, types.Time, types.LargeBinary, types.JSON, types.ARRAY),
)


def extract(
    url_env: str, choices: Sequence[str], most: int, workspace: Path
) -> dict[sa.Table, list[StoredRow]]:
    """Each choice is `table` or `table where condition`. More than `most` rows are refused."""
    try:
        with _snapshot(url_env, workspace) as connection:
            metadata = schema.reflect(connection)
            join_partitions(connection, metadata)
            found = _Extract(connection, metadata, most)
            for choice in choices:
                found.choose(choice)
            found.follow_links()
    except (DBAPIError, sqlite3.Error) as error:
        problem = f"the database could not be read ({cause(error)}). Check {url_env}."
        raise BadInput(redact(f"--url-env: {problem}")) from None
    return {table: list(rows.values()) for table, rows in found.rows.items() if rows}


@contextmanager
def _snapshot(url_env: str, workspace: Path) -> Iterator[sa.Connection]:
    """One transaction, in which the database itself refuses any write."""
    url, kind = schema.database_url(url_env, "--url-env")
    if kind == "sqlite":
        path = workspace / (url.database or "")
        engine = sa.create_engine(
            "sqlite://", creator=lambda: schema.read_only(path), poolclass=sa.NullPool
        )
        begin = "BEGIN"
    elif kind == "postgres":
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        try:
            engine = sa.create_engine(url, poolclass=sa.NullPool, use_native_hstore=False)
        except ImportError:
            raise BadInput(
                "The PostgreSQL driver is missing. Run `pip install 'twentyfold[postgres]'`."
            ) from None
        begin = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    else:
        raise BadInput(f"--url-env: set {url_env} to a postgresql:// or sqlite:/// URL.")
    with engine.connect() as connection:
        connection.exec_driver_sql(begin)
        yield connection


class _Extract:
    def __init__(self, connection: sa.Connection, metadata: sa.MetaData, most: int) -> None:
        self.rows: dict[sa.Table, dict[tuple[str, int], StoredRow]] = defaultdict(dict)
        self._connection = connection
        self._tables = metadata.tables
        self._most = most
        self._is_sqlite = connection.dialect.name == "sqlite"
        self._unfollowed: deque[tuple[sa.Table, list[StoredRow]]] = deque()

    def choose(self, choice: str) -> None:
        parts = _CHOICE.fullmatch(choice)
        name, condition = parts.groups() if parts else ("", None)
        if name not in self._tables:
            raise BadInput(
                f"--rows: there is no table `{name}`. {way_out(name, self._tables)} "
                'A condition follows `where`, as in "orders where id < 10".'
            )
        where: Any = sa.literal_column(f"({condition}\n)") if condition else sa.true()
        try:
            count = self._take(self._tables[name], where)
        except DBAPIError as error:
            problem = f"the database refused it ({cause(error)}). Correct the condition."
            raise BadInput(redact(f"--rows {choice!r}: {problem}")) from None
        if not count:
            raise BadInput(f"--rows {choice!r}: no row matches. Correct it, or leave it out.")

    def follow_links(self) -> None:
        while self._unfollowed:
            table, rows = self._unfollowed.popleft()
            for link in links_of(table):
                keys = {tuple(row[e.parent.name] for e in link.elements) for row in rows}
                wanted = [key for key in keys if None not in key]
                target = sa.tuple_(*(self._compared(e.column) for e in link.elements))
                for at in range(0, len(wanted), _KEYS_AT_ONCE):
                    self._take(link.referred_table, target.in_(wanted[at : at + _KEYS_AT_ONCE]))

    def _take(self, table: sa.Table, where: Any) -> int:
        # With a bound limit the driver takes one statement only, whatever the condition holds.
        query = sa.select(*map(self._raw, table.columns)).where(where).limit(self._most + 1)
        names = [str(column.name) for column in table.columns]
        found = [dict(zip(names, row, strict=True)) for row in self._connection.execute(query)]
        whole = self._tables[table.info.get("partition_of", table.key)]
        kept, new, copies = self.rows[whole], [], Counter[str]()
        for row in found:
            text = repr([row[column.name] for column in whole.columns])
            copies[text] += 1  # A table without a key may hold a row twice.
            if (text, copies[text]) not in kept:
                kept[text, copies[text]] = self._with_json(table, row)
                new.append(row)
        if sum(map(len, self.rows.values())) > self._most:
            raise BadInput(
                f"With {table.key}, this comes to over {self._most:,} rows, and every trial reads "
                "them all. Choose fewer, or raise --max-rows."
            )
        if new:
            self._unfollowed.append((whole, new))
        return len(found)

    def _raw(self, column: sa.Column[Any]) -> Any:
        """The column as the driver gives it, since SQLite lets any column hold anything."""
        value: Any = column
        if lists_enums(column):
            value = sa.cast(column, types.ARRAY(types.Text))
        elif not self._is_sqlite and not _is_known(column.type):
            value = sa.cast(column, types.Text)
        return sa.type_coerce(value, types.NullType()).label(None)

    def _compared(self, column: sa.Column[Any]) -> Any:
        return sa.type_coerce(column, types.NullType()) if self._is_sqlite else column

    def _with_json(self, table: sa.Table, row: StoredRow) -> StoredRow:
        for column in table.columns if self._is_sqlite else ():
            if isinstance(column.type, types.JSON) and isinstance(row[column.name], str):
                with suppress(ValueError):
                    row[column.name] = json.loads(row[column.name])
        return row


def _is_known(kind: Any) -> bool:
    if kind.__visit_name__ == "DOMAIN":
        return _is_known(kind.data_type)
    return isinstance(kind, _KNOWN) or kind.__visit_name__ == "INTERVAL"
