"""The default SQL back end: a copy of a SQLite image per trial, in memory or in a file."""

import re
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, DateTime, Engine, event
from sqlalchemy.dialects.sqlite import DATETIME

from twentyfold.sandbox import child_processes
from twentyfold.sandbox.sql import Database, ScriptError, Template, adopt, lost, shared_engine

_REMOVE = "import shutil, sys; shutil.rmtree(sys.argv[1])"
# The shell's `.schema` lists these, though SQLite makes them itself and refuses the statement.
_OWN_TABLE = re.compile(r"^CREATE TABLE sqlite_(sequence|stat\d)\(", re.MULTILINE)
_KEY = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*]|--.*|/\*(?s:.*?)\*/"""  # Passed over.
    r"|(?P<key>\bPRIMARY\s+KEY\b(\s*\([^)]*|(\s+ASC)?(\s+ON\s+CONFLICT\s+\w+)?))",
    re.IGNORECASE,
)


class Sqlite:
    def __init__(self) -> None:
        self._images: dict[Template, bytes] = {}

    @asynccontextmanager
    async def clone(self, template: Template, guests: int = 0) -> AsyncIterator[Database]:
        if template not in self._images:
            self._images[template] = _build(template)
        image = self._images[template]
        with ExitStack() as stack:
            path = None
            if guests:
                path = _scratch_folder(stack) / "trial.db"
                path.write_bytes(image)
                raw = _connect(str(path))
                environment = {"DATABASE_URL": f"sqlite:///{path}", "DATABASE_PATH": str(path)}
            else:
                raw, environment = _connect(":memory:"), {}
                raw.deserialize(image)
            raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # Other trials could attach it too.
            access = _FileAccess(stack.enter_context(ExitStack()), path)
            database = Database(_wrap(raw), environment, access)
            stack.callback(database.close)
            yield database

    async def aclose(self) -> None:
        self._images.clear()


@dataclass
class _FileAccess:
    """A database in memory moves to a file of its own when an agent wants it."""

    files: ExitStack
    path: Path | None

    def admit(self, database: Database) -> str:
        try:
            if self.path is None:
                self.path = _scratch_folder(self.files) / "trial.db"
                database.move(partial(_copied_to, self.path))
            database.run_here(_never_blocking_readers)
        except OSError as error:
            raise lost(error) from None
        return f"sqlite:///{self.path}"

    def dismiss(self) -> None:
        """A file cannot be taken back. It is removed with the trial."""


def _copied_to(path: Path, connection: Connection) -> Connection:
    old: Any = connection.connection.driver_connection
    raw = _connect(str(path))
    old.backup(raw)
    raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return _wrap(raw)


def snapshot(connection: Connection) -> Callable[[Connection], bool] | None:
    """What restores a SQLite database as it is now, unless it has temporary tables, now or then."""
    if connection.dialect.name != "sqlite":
        return None
    raw: Any = connection.connection.driver_connection

    def is_whole() -> bool:
        return not raw.execute("SELECT 1 FROM sqlite_temp_master").fetchall()

    def restore(_: Connection) -> bool:
        if not is_whole():
            return False
        with closing(_connect(":memory:")) as earlier:
            earlier.deserialize(image)
            earlier.backup(raw)
        return True

    image = raw.serialize()
    return restore if is_whole() else None


def _never_blocking_readers(connection: Connection) -> None:
    """We read the state while the agent may have a transaction open."""
    raw: Any = connection.connection.driver_connection
    raw.execute("PRAGMA journal_mode = WAL").close()


def _scratch_folder(stack: ExitStack) -> Path:
    folder = tempfile.mkdtemp(prefix="twentyfold-")
    stack.callback(child_processes.after_death([sys.executable, "-I", "-S", "-c", _REMOVE, folder]))
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _connect(where: str) -> sqlite3.Connection:
    # The driver's own transactions leave out reads and savepoints, so `_engine` begins them.
    return sqlite3.connect(where, timeout=30, isolation_level=None, check_same_thread=False)


def _wrap(raw: sqlite3.Connection) -> Connection:
    raw.execute("PRAGMA foreign_keys = ON")
    return adopt(_engine(), raw)


def _build(template: Template) -> bytes:
    raw = _connect(":memory:")
    raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # A script may write to no other database.
    raw.execute("PRAGMA user_version = 0")  # A database with no page cannot be serialised.
    _run_script(raw, template.script)
    with _wrap(raw) as connection:

        @event.listens_for(connection, "before_cursor_execute", retval=True)
        def models_too(_: Any, cursor: Any, statement: str, values: Any, *rest: Any) -> Any:
            return _never_reusing_ids(raw, statement), values

        template.fill(connection)
        connection.commit()
        raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 1)
        return raw.serialize()


def _run_script(raw: sqlite3.Connection, script: str) -> None:
    """Statement by statement, to know the line of the one that fails."""
    statement, line = "", 1
    pieces = script.split(";")
    for number, piece in enumerate(pieces, 1):
        statement += piece + ";"
        if number < len(pieces) and not sqlite3.complete_statement(statement):
            continue
        try:
            if not _OWN_TABLE.search(statement):
                raw.execute(_never_reusing_ids(raw, statement))
        except sqlite3.Error as error:
            lines = [text.strip() for text in statement.split("\n")]
            start = next((i for i, text in enumerate(lines) if text and text[:2] != "--"), 0)
            raise ScriptError(line + start, f"SQLite refused this statement ({error})") from None
        statement, line = "", line + statement.count("\n")
    raw.commit()


def _never_reusing_ids(raw: sqlite3.Connection, statement: str) -> str:
    """The statement, with AUTOINCREMENT if it creates a table whose key SQLite numbers.

    Without it a new row takes a deleted highest id, and would be graded as that row, changed.
    """
    if key := next((found for found in _KEY.finditer(statement) if found["key"]), None):
        counting = f"{statement[: key.end()]} AUTOINCREMENT{statement[key.end() :]}"
        with suppress(sqlite3.Error):  # Any other key is refused, as is one that has it already.
            raw.execute(f"EXPLAIN {counting}").close()
            return counting
    return statement


@cache
def _engine() -> Engine:
    engine = shared_engine("sqlite://")
    engine.dialect.colspecs = {**engine.dialect.colspecs, DateTime: _Moment}
    event.listen(engine, "begin", _begin)
    return engine


def _begin(connection: Any) -> None:
    connection.connection.driver_connection.execute("BEGIN")


class _Moment(DATETIME):
    """Converts aware times to UTC as PostgreSQL does, where SQLite would drop the offset."""

    def bind_processor(self, dialect: Any) -> Callable[[Any], Any]:
        store: Any = super().bind_processor(dialect)
        return lambda value: store(
            value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
        )

    def result_processor(self, dialect: Any, coltype: Any) -> Callable[[Any], Any]:
        parse: Any = super().result_processor(dialect, coltype)
        if not self.timezone:
            return parse
        return lambda text: text and parse(text).replace(tzinfo=UTC)
