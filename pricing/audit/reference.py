"""A second opinion on a rate, from the data bundled with genai-prices."""

from datetime import date
from decimal import Decimal

from genai_prices.types import ModelInfo

from twentyfold.pricing import genai
from twentyfold.pricing.audit.record import RateCheck
from twentyfold.pricing.card import Price
from twentyfold.pricing.rates import Tariff

TOLERANCE = Decimal("0.01")


def close(ours: Decimal, theirs: Decimal) -> bool:
    return abs(ours - theirs) <= TOLERANCE * max(ours, theirs)


def rate_checks(price: Price, day: date) -> list[RateCheck]:
    """What we charge beside each rate that it has on that day. Empty for a model it lacks."""
    found = _find(price)
    if found is None or price.rates is None:
        return []
    reference, model = found
    peak, tariff = genai.peak(model, day), Tariff(price.rates)
    # A tier that starts one token earlier there is no disagreement about a rate.
    thresholds = {*tariff.above, *(t for t in genai.thresholds(peak) if t + 1 not in tariff.above)}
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
        for name in genai.KEYS
        if (theirs := genai.rate(peak, name, above)) is not None
    ]


def tier_factor(price: Price, tier: str, day: date) -> Decimal | None:
    """Its output rate on a service tier over the standard one, if it lists that tier."""
    if found := _find(price):
        contexts = (None, {"service_tier": tier, "speed": tier})
        usual, own = (genai.rate(genai.peak(found[1], day, c), "output", 0) for c in contexts)
        if usual and own and own != usual:
            return own / usual
    return None


def _find(price: Price) -> tuple[str, ModelInfo] | None:
    name = "" if price.hourly else (price.listed_as or "").partition("@")[0]
    return next(genai.listings(name), None)
