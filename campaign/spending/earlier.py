"""Fill the ledger with what was spent without one. Each such campaign is one session of totals."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING

from twentyfold.campaign.results.publishing.published import PublishedTag
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.errors import BadInput
from twentyfold.legacy.spending import keep_flights, tallied
from twentyfold.pricing import payable
from twentyfold.records.ledger import LedgerTotal, SessionTotals
from twentyfold.records.messages import Usage
from twentyfold.records.metrics import Metrics
from twentyfold.records.pins import Pins
from twentyfold.store.campaign_rows import workspaces_with
from twentyfold.store.ledger import Ledger

if TYPE_CHECKING:
    from twentyfold.pricing.finance.bill import BillLine

EARLIER, ADOPTED = "earlier ", "adopted "
_ROUNDING = Decimal("0.0001")
_REST = "no result holds these requests, so they are taken as payable at list rates"


def add_earlier(
    ledger: Ledger,
    campaign: str,
    day: date,
    lines: Sequence[LedgerTotal] = (),
    spent: Decimal = Decimal(0),
) -> None:
    """A journal, a tag and a result tell of the same spending, so none is added to another.

    The most detailed lines are kept, and what the highest total has beyond them is one more.
    """
    known = ledger.shared(EARLIER + campaign)
    held = known.totals if known else []
    spent = max(spent, _listed(held))
    best = list(max([line for line in held if line.model], lines, key=_detail))
    day = min([day, *(line.day for line in held)])
    best = [line.model_copy(update={"day": day}) for line in best]
    if (rest := spent - _listed(best)) > _ROUNDING:
        amounts = {"list_usd": rest, "payable_usd": rest, "notes": (_REST,)}
        best.append(_total(campaign, day).model_copy(update=amounts))
    if best and best != held:
        # Clones that know the same reach the same version, and one that knows more a higher one.
        version = round(_listed(best) / _ROUNDING) + _detail(best)[0] + len(best)
        version = max(version, known.version + 1 if known else 0)
        session = EARLIER + campaign
        ledger.merge(
            [SessionTotals(session=session, campaign=campaign, version=version, totals=best)]
        )
        ledger.withdraw(ADOPTED + campaign)


def _listed(lines: Sequence[LedgerTotal]) -> Decimal:
    return sum(filter(None, (line.list_usd for line in lines)), Decimal(0))


def _detail(lines: Sequence[LedgerTotal]) -> tuple[int, Decimal]:
    return sum(line.requests for line in lines), _listed(lines)


def _total(campaign: str, day: date) -> LedgerTotal:
    return LedgerTotal(campaign=campaign, day=day, purpose="earlier", basis="total")


def _by_model(metrics: Metrics, pins: Pins, day: date) -> Iterator[LedgerTotal]:
    """From the figures that git holds, for when a result's data is gone."""
    for name, model in metrics.models.items():
        if {"scripted", "scripted user"} <= set(model.labels) and not pins.judge:
            continue
        unpaid = (model.cost_usd or 0) if "scripted" in model.labels else 0
        due = model.bill_usd if model.payable_usd is None else model.payable_usd
        listed, owed = (
            None if usd is None else max(Decimal(0), Decimal(str(round(usd - unpaid, 9))))
            for usd in (model.bill_usd, due)
        )
        if listed or (listed is None and model.trials and "scripted" not in model.labels):
            amounts = {"model": name, "list_usd": listed, "payable_usd": owed}
            yield _total(metrics.campaign, day).model_copy(update=amounts)


def campaign_of(tag: PublishedTag) -> str:
    with suppress(BadInput):  # A damaged tag must not stop every other command.
        return tag.night.campaign if tag.night else tag.metrics.campaign
    return tag.name


def from_tag(ledger: Ledger, tag: PublishedTag) -> None:
    spent, day = tag.night.spent_usd if tag.night else Decimal(0), tag.date.date()
    lines: list[LedgerTotal] = []
    with suppress(BadInput):
        lines = list(_by_model(tag.metrics, tag.pins, day))
    add_earlier(ledger, campaign_of(tag), day, lines, spent)


def from_usage(ledger: Ledger, tag: PublishedTag, lines: "Sequence[BillLine]") -> None:
    """The same spending by role and token class, once the tag's data has been fetched."""
    campaign, day = campaign_of(tag), tag.date.date()
    same = {"model", "role", "model_id", "basis", "requests", "tier_factor", "discount"}
    totals = [
        LedgerTotal(
            **line.model_dump(include=same | {"list_usd", "payable_usd"}),
            campaign=campaign,
            day=day,
            purpose="earlier",
            host=line.provider,
            service_tier=line.service_tier.removeprefix("standard"),
            usage=Usage(**line.tokens),
        )
        for line in lines
        if line.basis != "estimate"
    ]
    add_earlier(ledger, campaign, day, totals)


def from_journal(workspace: Workspace, ledger: Ledger) -> None:
    """A shared database does not say whose a campaign was, so only the working one is taken."""
    only: list[str] | None = [] if ledger.workspace else None
    day, results = payable.now().date(), workspace.results
    with suppress(BadInput, FileNotFoundError):
        only = only if only is None else [results.pins().campaign]
        day = date.fromtimestamp(results.pins_path.stat().st_mtime)
    with ledger.database.reading() as connection:
        found = tallied(connection, only)
    for campaign, spent in found.items():
        add_earlier(ledger, campaign, day, spent=spent)
        with ledger.database.writing() as connection:
            keep_flights(connection, campaign)


def from_results(workspace: Workspace, ledger: Ledger) -> None:
    """Results that came without their ledger, as when committed by hand, count until it comes."""
    with suppress(BadInput):
        metrics = workspace.results.metrics()
        campaign = metrics.campaign
        day = date.fromtimestamp(workspace.results.metrics_path.stat().st_mtime)
        # Workspaces in one database reuse each other's trials, which the one that paid is billed.
        if campaign in ledger.campaigns() or workspaces_with(ledger.database, campaign):
            return
        if lines := list(_by_model(metrics, workspace.results.pins(), day)):
            session = ADOPTED + campaign
            ledger.merge(
                [SessionTotals(session=session, campaign=campaign, version=1, totals=lines)]
            )
