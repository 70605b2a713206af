"""What a campaign has spent and has in flight, shared by all its workers through the journal."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal

import sqlalchemy as sa

from twentyfold.costs import Meter
from twentyfold.errors import Stopped
from twentyfold.messages import Request
from twentyfold.store.journal import Journal, TrialKey, nano, pack_requests, unpack_requests
from twentyfold.store.tables import accounts, attempts, flights, judgements, pauses
from twentyfold.verdict import Judgement

JUDGE = "(judge)"
"""The account of the judge's requests; every other account is a model's name."""

SILENT_SECONDS = 120
"""A flight not heard from for this long belongs to a dead worker and reserves nothing more."""

_BOOK = sa.text(
    "INSERT INTO twentyfold_accounts AS a VALUES (:campaign, :account, :cost, :n, :cost) "
    "ON CONFLICT (campaign, account) DO UPDATE SET "
    "nano_usd = a.nano_usd + excluded.nano_usd, finished = a.finished + excluded.finished, "
    "dearest = CASE WHEN a.dearest > excluded.dearest THEN a.dearest ELSE excluded.dearest END"
)


@dataclass(frozen=True)
class Reservation:
    """Paid work in progress: a trial, or a request to the judge."""

    id: str
    account: str
    trial_key: TrialKey
    repeat: int
    requests: list[Request]


class Spending:
    def __init__(self, journal: Journal, campaign: str, budget: Decimal | None = None) -> None:
        self._database = journal.database
        self._campaign = campaign
        self._budget = budget

    def spent(self, *, prefix: bool = False) -> Decimal:
        """Dollars so far, of this campaign or of all whose names start like it."""
        total = 0
        with self._database.reading() as connection:
            for table in (accounts, flights):
                named = table.c.campaign == self._campaign
                if prefix:
                    named = table.c.campaign.startswith(self._campaign, autoescape=True)
                total += (
                    connection.scalar(sa.select(sa.func.sum(table.c.nano_usd)).where(named)) or 0
                )
        return Decimal(total) / 10**9

    def admit(self, reservation: Reservation) -> bool:
        """Start a flight, or say False until others have landed. Raises Stopped at the budget."""
        row = {
            "id": reservation.id,
            "account": reservation.account,
            "repeat": reservation.repeat,
            "nano_usd": 0,
        }
        with self._database.writing() as connection:
            if self._budget is not None and not self._affords(connection, reservation.account):
                return False
            connection.execute(
                sa.insert(flights), asdict(reservation.trial_key) | row | {"seen": time.time()}
            )
        return True

    def _affords(self, connection: sa.Connection, account: str) -> bool:
        """Each flight is expected to cost as much as the dearest of its account so far."""
        self._database.lock(connection)
        books = connection.execute(accounts.select().where(accounts.c.campaign == self._campaign))
        by_account = {row.account: row for row in books}
        committed = sum(row.nano_usd for row in by_account.values())
        live = own = 0
        columns = flights.c.account, flights.c.seen, flights.c.nano_usd
        for row in connection.execute(
            sa.select(*columns).where(flights.c.campaign == self._campaign)
        ):
            alive = row.seen > time.time() - SILENT_SECONDS
            known = by_account.get(row.account)
            committed += max(row.nano_usd, known.dearest if alive and known else 0)
            live += alive
            own += alive and row.account == account
        room = (nano(self._budget) or 0) - committed
        mine = by_account.get(account)
        finished = mine.finished if mine else 0
        if not live:
            if room <= 0 or (
                mine and finished and room < min(mine.nano_usd / finished, mine.dearest)
            ):
                raise Stopped(
                    f"budget_usd: ${committed / 1e9:,.4f} of ${self._budget} is spent, and the "
                    "rest would not pay for more. Raise it and run again to continue."
                )
            return True
        # A few cheap trials say little about the next, so flights grow with what has been seen.
        doubt = 1 + 8 / (finished + 1)
        reserve = (mine.dearest if mine else 0) * (doubt * (own + 1) - own)
        return own <= 2 * finished and reserve < room

    def land(
        self,
        reservation: Reservation,
        usd: Decimal | None,
        *,
        finished: bool,
        record: Callable[[sa.Connection], None],
    ) -> None:
        """End a flight, book its cost and write its record, all or nothing."""
        with self._database.writing() as connection:
            connection.execute(sa.delete(flights).where(flights.c.id == reservation.id))
            self._book(connection, reservation.account, nano(usd) or 0, finished)
            record(connection)

    def report(
        self, airborne: Sequence[Reservation], changed: Iterable[Reservation], meter: Meter
    ) -> None:
        """Say that flights are alive, and save what they have spent in case the worker dies."""
        with self._database.writing() as connection:
            alive = flights.c.id.in_([reservation.id for reservation in airborne])
            connection.execute(sa.update(flights).where(alive).values(seen=time.time()))
            rows = [
                {
                    "flight": reservation.id,
                    "nano_usd": nano(meter.paid(reservation.requests)) or 0,
                    "requests": pack_requests(reservation.requests),
                }
                for reservation in changed
            ]
            if rows:
                connection.execute(
                    flights.update().where(flights.c.id == sa.bindparam("flight")), rows
                )

    def recover(self, fingerprints: Sequence[str] | None = None) -> None:
        """Book the flights that a dead worker left, in these series or in all."""
        mine = flights.c.campaign == self._campaign
        if fingerprints is not None:
            mine &= flights.c.fingerprint.in_(fingerprints)
        with self._database.writing() as connection:
            for row in connection.execute(sa.delete(flights).where(mine).returning(flights)).all():
                if row.requests:
                    kept = {k: v for k, v in row._asdict().items() if k in attempts.c and k != "id"}
                    connection.execute(sa.insert(attempts), kept | {"status": "spent"})
                    self._book(connection, row.account, row.nano_usd, False)

    def recount(self, meters: Mapping[str, Meter]) -> None:
        """Add the campaign up again, pricing the series in `meters` (by fingerprint) afresh.

        The rest, and the judge's replies, may be another model's and keep the cost they were
        booked at, if there was one.
        """
        books: dict[str, list[int]] = {}

        def book(account: str, cost: int | None, *, typical: bool, finished: bool) -> None:
            figures = books.setdefault(account, [0, 0, 0])
            figures[0] += cost or 0
            if typical:
                figures[1:] = figures[1] + finished, max(figures[2], cost or 0)

        with self._database.writing() as connection:
            a, j = attempts.c, judgements.c
            paid = sa.select(a.model, a.fingerprint, a.status, a.nano_usd, a.requests)
            for row in connection.execute(paid.where(a.campaign == self._campaign)):
                meter = meters.get(row.fingerprint)
                cost = nano(meter.paid(unpack_requests(row.requests))) if meter else None
                cost = row.nano_usd if cost is None else cost
                book(row.model, cost, typical=bool(meter), finished=row.status == "done")
            for row in connection.execute(judgements.select().where(j.campaign == self._campaign)):
                meter, cost = meters.get(row.fingerprint), row.nano_usd
                if meter and cost is None:
                    cost = nano(meter.paid(Judgement.model_validate_json(row.record).requests))
                book(JUDGE, cost, typical=True, finished=True)
            connection.execute(sa.delete(accounts).where(accounts.c.campaign == self._campaign))
            for account, figures in books.items():
                connection.execute(sa.insert(accounts).values((self._campaign, account, *figures)))

    def share_pauses(self, ours: Mapping[str, float]) -> dict[str, float]:
        """Tell the other workers which endpoints asked us to wait, and learn theirs."""
        query = sa.select(pauses).where(pauses.c.until > time.time())
        with self._database.reading() as connection:
            known = {row.endpoint: row.until for row in connection.execute(query)}
        for endpoint, until in ours.items():
            if until > max(known.get(endpoint, 0), time.time()) + 0.01:
                change = self._database.insert(pauses).on_conflict_do_update(
                    index_elements=["endpoint"], set_={"until": until}, where=pauses.c.until < until
                )
                with self._database.writing() as connection:
                    connection.execute(change, {"endpoint": endpoint, "until": until})
        return known

    def _book(self, connection: sa.Connection, account: str, cost: int, finished: bool) -> None:
        row = {"campaign": self._campaign, "account": account, "cost": cost, "n": int(finished)}
        connection.execute(_BOOK, row)
