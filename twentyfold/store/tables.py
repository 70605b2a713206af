"""The journal's tables, and opening them on SQLite or PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, LargeBinary, Table, Text

from twentyfold.errors import BadInput, JournalError
from twentyfold.records.messages import Usage

FORMAT = 1
HOLDS = "holds "
"""Begins the name of a note that says which result files a journal has taken in."""
metadata = sa.MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")


def _place() -> list[Column[Any]]:
    """Which trial a row is about."""
    names = ("campaign", "model", "fingerprint", "task")
    return [*(Column(name, Text, nullable=False) for name in names), Column("repeat", Integer)]


notes = Table(
    "twentyfold_notes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
blobs = Table(
    "twentyfold_blobs",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
baselines = Table(
    "twentyfold_baselines",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("hash", Text, nullable=False),
)
# Only `prune` deletes rows. `slot` is set for the one attempt that finished a trial. `status` is:
#   done       it finished
#   error      it ended in an operational error
#   continued  an error that a later attempt went on from, and whose requests that one holds too
#   restarted  it could not be continued, and the trial started over
#   spent      only what it cost is known
attempts = Table(
    "twentyfold_attempts",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_place(),
    Column("status", Text, nullable=False),
    Column("slot", Integer),
    Column("passed", Boolean),
    Column("nano_usd", BigInteger),  # To foresee what a trial costs. Spending is in the ledger.
    Column("requests", LargeBinary, nullable=False),
    Column("record", LargeBinary),
    sa.UniqueConstraint("fingerprint", "slot"),
    sa.Index("twentyfold_attempts_by_model", "campaign", "model"),
)
# The logs of unfinished trials. A trial's rows give way to its attempt when it ends.
log_entries = Table(
    "twentyfold_log_entries",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_place(),
    Column("record", LargeBinary, nullable=False),
    sa.Index("twentyfold_log_entries_by_trial", "fingerprint", "repeat"),
)
verdicts = Table(
    "twentyfold_verdicts",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("repeat", Integer, primary_key=True),
    Column("grading", Text, nullable=False),
    Column("record", LargeBinary, nullable=False),
)
commitments = Table(
    "twentyfold_commitments",
    metadata,
    Column("worker", Text, primary_key=True),
    Column("campaign", Text, nullable=False),
    Column("seen", Float, nullable=False),
    Column("reserved", BigInteger, nullable=False),
    Column("planned", BigInteger, nullable=False),
    Column("live", Integer, nullable=False),
)
judgements = Table(
    "twentyfold_judgements",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_place(),
    Column("key", Text, nullable=False),
    Column("record", Text, nullable=False),
    sa.Index("twentyfold_judgements_by_trial", "fingerprint", "repeat"),
)
TOKEN_COLUMNS = [f"{name}_tokens" for name in Usage.model_fields]


def _entry() -> list[Column[Any]]:
    """`record` is a LedgerEntry. The rest is copied from it, for the database to add up."""
    texts = ("id", "workspace", "campaign", "session")
    return [
        Column("seq", _Serial, primary_key=True),
        *(Column(name, Text, nullable=False) for name in texts),
        Column("day", sa.Date, nullable=False),
        Column("line", BigInteger, nullable=False),  # The same for the entries of one total.
        Column("requests", Integer, nullable=False),  # -1, with negative amounts, takes one back.
        *(Column(name, BigInteger) for name in ("list_pico", "payable_pico", *TOKEN_COLUMNS)),
        Column("record", Text, nullable=False),
    ]


ledger = Table(
    "twentyfold_ledger",
    metadata,
    *_entry(),
    sa.Index("twentyfold_ledger_by_campaign", "workspace", "campaign", "seq", "payable_pico"),
)
# Estimates of the requests that have not ended, or whose process was killed.
sent = Table("twentyfold_sent", metadata, *_entry(), sa.Index("twentyfold_sent_by_id", "id"))
# Sessions that ran in another clone, and campaigns that ran before there was a ledger.
shared_totals = Table(
    "twentyfold_shared_totals",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("session", Text, primary_key=True),
    Column("campaign", Text, nullable=False, index=True),
    Column("version", BigInteger, nullable=False),
    Column("beyond_pico", BigInteger, nullable=False),  # Payable, and not in `ledger`.
    Column("record", Text, nullable=False),
)
pauses = Table(
    "twentyfold_pauses",
    metadata,
    Column("endpoint", Text, primary_key=True),
    Column("until", Float, nullable=False),
)


class JournalDatabase:
    """A file, or a PostgreSQL URL."""

    def __init__(self, where: Path | str) -> None:
        self._postgres = isinstance(where, str)
        self._name = "the PostgreSQL journal" if self._postgres else str(where)
        self._engine = _postgres(where) if isinstance(where, str) else _sqlite(where)
        with self.writing() as connection:
            self.lock(connection)
            metadata.create_all(connection)
            connection.execute(self.insert_new(notes), {"name": "format", "value": str(FORMAT)})
            found = connection.scalar(sa.select(notes.c.value).where(notes.c.name == "format"))
            if int(found or 0) > FORMAT:
                raise BadInput(
                    f"{self._name}: format {found} needs a newer Twentyfold. Upgrade it."
                )

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, on disk when the block ends."""
        with self.reading() as connection:
            if not self._postgres:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            if getattr(error.orig, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise BadInput(
                    f"{self._name} is damaged ({cause}). Restore it from a backup, or move it and "
                    "its -wal and -shm files aside: `twentyfold run` then rebuilds it from "
                    "results/, and pays again only for trials that are not there."
                ) from None
            raise JournalError(
                f"{self._name}: {cause}. Finished trials are kept; "
                "see that it can be reached and has room, then run again."
            ) from None

    @property
    def is_shared(self) -> bool:
        """Whether other workspaces may use it too."""
        return self._postgres

    def lock(self, connection: sa.Connection) -> None:
        """Take turns with other writers until the transaction ends, as SQLite always does."""
        if self._postgres:
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(20202020)")

    def insert(self, table: Table) -> Any:
        dialect = "postgresql" if self._postgres else "sqlite"
        return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)

    def insert_new(self, table: Table) -> Any:
        return self.insert(table).on_conflict_do_nothing()

    def close(self) -> None:
        self._engine.dispose()


def _sqlite(path: Path) -> sa.Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args={"timeout": 120, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def _durable(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")

    return engine


def _postgres(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
        if not parsed.drivername.startswith("postgres"):
            raise ValueError
        return sa.create_engine(parsed.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput("journal_url_env: write the URL as postgresql://USER@HOST/NAME.") from None
    except ImportError:
        raise BadInput("journal_url_env: install Twentyfold with its `postgres` extra.") from None
