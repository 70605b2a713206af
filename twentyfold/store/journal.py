"""The journal: every attempt at a trial and every judge's reply, durable as soon as it ends.

It alone says which trials are owed. Result files are written from it, and it can be rebuilt
from them.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from pathlib import Path

import sqlalchemy as sa
import zstandard
from pydantic import TypeAdapter

from twentyfold.costs import UsageLine
from twentyfold.messages import Request
from twentyfold.store.tables import JournalDatabase, attempts, baselines, blobs, judgements, notes
from twentyfold.suite import Baseline
from twentyfold.trial.record import Trial
from twentyfold.verdict import Judgement

_REQUESTS = TypeAdapter(list[Request])


@dataclass(frozen=True)
class TrialKey:
    """One model's trials of one task. The fingerprint covers all that shapes them."""

    campaign: str
    model: str
    fingerprint: str
    task: str


@dataclass(frozen=True)
class Tally:
    done: int = 0
    errors: int = 0
    graded: int = 0
    passed: int = 0


def pack_requests(requests: Sequence[Request]) -> bytes:
    return zstandard.compress(_REQUESTS.dump_json(list(requests), exclude_defaults=True))


def unpack_requests(data: bytes) -> list[Request]:
    return _REQUESTS.validate_json(zstandard.decompress(data))


def nano(usd: Decimal | None) -> int | None:
    return None if usd is None else int(usd * 10**9)


class Journal:
    def __init__(self, where: Path | str) -> None:
        self.database = JournalDatabase(where)

    def close(self) -> None:
        self.database.close()

    def note(self, name: str) -> str | None:
        with self.database.reading() as connection:
            return connection.scalar(sa.select(notes.c.value).where(notes.c.name == name))

    def set_note(self, name: str, value: str) -> None:
        with self.database.writing() as connection:
            connection.execute(sa.delete(notes).where(notes.c.name == name))
            connection.execute(sa.insert(notes), {"name": name, "value": value})

    def baseline(self, trial_key: TrialKey) -> Baseline | None:
        query = (
            sa.select(blobs.c.data)
            .join(baselines, baselines.c.hash == blobs.c.hash)
            .where(baselines.c.fingerprint == trial_key.fingerprint)
        )
        with self.database.reading() as connection:
            data = connection.scalar(query)
        return Baseline.model_validate_json(zstandard.decompress(data)) if data else None

    def keep_baseline(self, trial_key: TrialKey, baseline: Baseline) -> Baseline:
        """The first baseline stored for a series stays, since its trials are deltas on it."""
        text = baseline.model_dump_json().encode()
        key = hashlib.sha256(text).hexdigest()
        with self.database.writing() as connection:
            link = {"fingerprint": trial_key.fingerprint, "hash": key}
            first = self.database.insert_new(baselines).returning(baselines.c.hash)
            if connection.scalar(first, link):
                data = zstandard.compress(text)
                connection.execute(self.database.insert_new(blobs), {"hash": key, "data": data})
                return baseline
        return self.baseline(trial_key) or baseline

    def add(
        self,
        connection: sa.Connection,
        trial_key: TrialKey,
        trial: Trial,
        usd: Decimal | None,
        passed: bool | None = None,
    ) -> None:
        """Add a finished or errored attempt. Of a trial already done, only the cost counts."""
        record = trial.model_dump_json(exclude={"requests"}, exclude_defaults=True).encode()
        row = asdict(trial_key) | {
            "repeat": trial.repeat,
            "status": "error" if trial.error else "done",
            "slot": None if trial.error else trial.repeat,
            "passed": passed,
            "nano_usd": nano(usd),
            "requests": pack_requests(trial.requests),
            "record": zstandard.compress(record),
        }
        if not connection.scalar(self.database.insert_new(attempts).returning(attempts.c.id), row):
            connection.execute(sa.insert(attempts), row | {"status": "spent", "slot": None})

    def add_spent(
        self, connection: sa.Connection, trial_key: TrialKey, line: UsageLine, usd: Decimal | None
    ) -> None:
        """Add what an attempt cost that left no record."""
        row = {"repeat": line.repeat, "status": "spent", "nano_usd": nano(usd)}
        requests = pack_requests(line.requests)
        connection.execute(sa.insert(attempts), asdict(trial_key) | row | {"requests": requests})

    def done(self, fingerprints: Iterable[str]) -> dict[str, dict[int, bool | None]]:
        """For each series, its finished repeats and whether they passed, where that is known."""
        found: dict[str, dict[int, bool | None]] = {fingerprint: {} for fingerprint in fingerprints}
        query = sa.select(attempts.c.slot, attempts.c.passed).where(
            attempts.c.fingerprint == sa.bindparam("series"), attempts.c.slot.is_not(None)
        )
        with self.database.reading() as connection:
            for fingerprint, repeats in found.items():
                rows = connection.execute(query, {"series": fingerprint})
                repeats.update((row.slot, row.passed) for row in rows)
        return found

    def errored(self, campaign: str) -> set[str]:
        """The fingerprints of the series in which an attempt ever ended in an error."""
        query = sa.select(attempts.c.fingerprint).distinct()
        query = query.where(attempts.c.campaign == campaign, attempts.c.status == "error")
        with self.database.reading() as connection:
            return set(connection.scalars(query))

    def mark(self, trial_key: TrialKey, verdicts: dict[int, bool | None]) -> None:
        """Note which trials passed, which `stop_on_failure` needs to know what is owed."""
        mine = attempts.c.fingerprint == trial_key.fingerprint
        with self.database.writing() as connection:
            for repeat, passed in verdicts.items():
                change = sa.update(attempts).where(mine, attempts.c.slot == repeat)
                connection.execute(change.values(passed=passed))

    def trials(self, trial_key: TrialKey, repeats: int) -> tuple[list[Trial], list[UsageLine]]:
        """The finished attempt at each repeat, else its latest error; and what the rest used."""
        query = sa.select(attempts).where(
            attempts.c.fingerprint == trial_key.fingerprint, attempts.c.repeat < repeats
        )
        with self.database.reading() as connection:
            rows = connection.execute(query.order_by(attempts.c.repeat, attempts.c.id)).all()
        current = {r.repeat: r for s in ("error", "done") for r in rows if r.status == s}
        trials, replaced = [], []
        for row in rows:
            requests = unpack_requests(row.requests)
            if current.get(row.repeat) is row:
                trials.append(Trial.model_validate_json(zstandard.decompress(row.record)))
                trials[-1].requests = requests
            elif requests:
                line = UsageLine(task=row.task, repeat=row.repeat, replaced=True, requests=requests)
                replaced.append(line)
        return trials, replaced

    def last_attempt(self) -> int:
        with self.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.max(attempts.c.id))) or 0

    def tally(self, campaign: str, model: str, after: int) -> Tally:
        """A model's attempts since `last_attempt` gave `after`."""
        count = sa.func.count
        query = sa.select(
            count(attempts.c.slot),
            count().filter(attempts.c.status == "error"),
            count(attempts.c.passed),
            count().filter(attempts.c.passed),
        ).where(attempts.c.campaign == campaign, attempts.c.model == model, attempts.c.id > after)
        with self.database.reading() as connection:
            return Tally(*connection.execute(query).one())

    def add_judgement(
        self,
        connection: sa.Connection,
        trial_key: TrialKey,
        judgement: Judgement,
        usd: Decimal | None,
    ) -> None:
        row = {"repeat": judgement.repeat, "key": judgement.key, "nano_usd": nano(usd)}
        record = judgement.model_dump_json()
        connection.execute(sa.insert(judgements), asdict(trial_key) | row | {"record": record})

    def judgements(self, trial_key: TrialKey, repeat: int, key: str) -> list[Judgement]:
        query = sa.select(judgements.c.record).where(
            judgements.c.fingerprint == trial_key.fingerprint,
            judgements.c.repeat == repeat,
            judgements.c.key == key,
        )
        with self.database.reading() as connection:
            records = connection.scalars(query.order_by(judgements.c.id)).all()
        return [Judgement.model_validate_json(record) for record in records]
