"""A second opinion on a rate, from the data bundled with genai-prices. It uses no network."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from twentyfold.pricing.audit.record import RateCheck
from twentyfold.pricing.card import Price
from twentyfold.pricing.rates import Tariff

TOLERANCE = Decimal("0.01")
_KEYS = {
    "input": "input_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "output": "output_mtok",
    "reasoning": "output_reasoning_mtok",
    "request": "requests_kcount",
}


def close(ours: Decimal, theirs: Decimal) -> bool:
    return abs(ours - theirs) <= TOLERANCE * max(ours, theirs)


def rate_checks(price: Price, day: date) -> list[RateCheck]:
    """What we charge beside each rate that it has on that day. Empty for a model it lacks."""
    found = _find(price)
    if found is None or price.rates is None:
        return []
    reference, model = found
    # Snapshots keep the peak of a price that varies by the hour.
    hours = (datetime.combine(day, time(hour, 30), UTC) for hour in range(24))
    peak = max(map(model.get_prices, hours), key=lambda prices: _rate(prices, "output", 0) or 0)
    tariff = Tariff(price.rates)
    thresholds = set(tariff.above)
    if isinstance(tiered := getattr(peak, "input_mtok", None), TieredPrices):
        # A tier that starts one token earlier there is no disagreement about a rate.
        thresholds |= {t.start for t in tiered.tiers if t.start + 1 not in tariff.above}
    return [
        RateCheck(
            subject=price.place,
            reference=reference,
            token_class=name,
            above=above,
            ours=(ours := tariff.rate(name, above + 1)),
            theirs=theirs,
            agrees=close(ours, theirs),
        )
        for above in sorted(thresholds)
        for name in _KEYS
        if (theirs := _rate(peak, name, above)) is not None
    ]


def _rate(prices: ModelPrice, name: str, above: int) -> Decimal | None:
    rate: Decimal | TieredPrices | None = getattr(prices, _KEYS[name], None)
    if isinstance(rate, TieredPrices):
        rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= above)][-1]
    return rate.scaleb(-3) if rate and name == "request" else rate


def _find(price: Price) -> tuple[str, ModelInfo] | None:
    """The maker's own listing if it has one, else its copy of OpenRouter's."""
    name = (price.name or price.model or "").partition("@")[0]
    author, _, slug = name.rpartition("/")
    for provider, ref in ((author or None, slug), ("openrouter", name)) if name else ():
        try:
            host, model = get_snapshot().find_provider_model(ref, None, provider, None)
        except LookupError:
            continue
        return f"{host.id}: {model.id}", model
    return None
