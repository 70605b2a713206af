"""Build a snapshot from OpenRouter's replies, by the published method."""

from collections.abc import Mapping, Sequence
from datetime import date

from twentyfold.pricing.choice import choose
from twentyfold.pricing.offers import read_offer
from twentyfold.pricing.replies import Reply
from twentyfold.pricing.snapshot import Quote, Snapshot


def refreshed(
    old: Snapshot, replies: Sequence[Reply], wishes: Mapping[str, str], today: date
) -> Snapshot:
    """`old` with each replied model replaced. The others keep their own source and date."""
    models = old.models | {r.model: _quote(r, wishes.get(r.model)) for r in replies}
    raw = old.replies | {reply.model: reply.raw for reply in replies}
    return Snapshot(
        date=today,
        models=dict(sorted(models.items())),
        replies={model: raw[model] for model in sorted(raw) if raw[model] is not None},
    )


def _quote(reply: Reply, wish: str | None) -> Quote:
    quote = Quote(source=reply.source, date=reply.date.isoformat(), wish=wish)
    if reply.raw is None:
        quote.outcome, quote.reason = "not_listed", "OpenRouter does not list it"
        return quote
    quote.endpoints = [read_offer(offer) for offer in reply.offers]
    chosen, quote.reason = choose(reply.model, quote.endpoints, wish)
    if chosen is None:
        quote.outcome = "no_eligible_endpoint"
    else:
        quote.rates, quote.endpoint, quote.adjustments = (
            chosen.rates,
            chosen.tag,
            chosen.adjustments,
        )
    return quote
