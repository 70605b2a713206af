"""Read OpenRouter's endpoints for a model: the list price of each, and the tests it fails."""

import re
from decimal import Decimal

from pydantic import BaseModel, ConfigDict, ValidationError

from twentyfold.pricing.rates import Rates, plain
from twentyfold.pricing.snapshot import ProviderEndpoint
from twentyfold.schema import Json

_CLASS_OF = {
    "prompt": "input",
    "input_cache_read": "cache_read",
    "input_cache_write": "cache_write",
    "input_cache_write_1h": "cache_write_1h",
    "completion": "output",
    "internal_reasoning": "reasoning",
    "request": "request",
}
_FULL_PRECISION = {None, "unknown", "bf16", "fp16", "fp32"}
_STANDARD = re.compile(r"global|default|standard|base|unknown|(int|bf|(mx|nv)?fp)\d+")
_SERVICE_TIER = re.compile(r"flex|fast|priority|batch|turbo|highspeed")
_REGION = re.compile(
    r"(us|eu|uk|ap|ca|sa|me|af|au|jp|cn|in|apac|asia|europe|australia)(-.*)?"
    r"|.*(east|west|north|south|central).*"
)
_NINE_PLACES = Decimal("1e-9")


class _Prices(BaseModel):
    """USD per token, after the discount."""

    prompt: Decimal | None = None
    completion: Decimal | None = None
    input_cache_read: Decimal | None = None
    input_cache_write: Decimal | None = None
    input_cache_write_1h: Decimal | None = None
    internal_reasoning: Decimal | None = None
    request: Decimal | None = None

    def stated(self) -> dict[str, Decimal]:
        prices = {name: getattr(self, key) for key, name in _CLASS_OF.items()}
        return {name: price for name, price in prices.items() if price is not None}


class _Override(_Prices):
    min_prompt_tokens: int | None = None
    utc_start: int | None = None
    utc_end: int | None = None
    utc_days: list[str | int] | None = None

    @property
    def timed(self) -> bool:
        return self.utc_start is not None or self.utc_end is not None or bool(self.utc_days)

    def holds_during(self, window: "_Override | None") -> bool:
        """Whether it applies as `window` opens; None is the time outside every window."""
        if window is None or not self.timed:
            return not self.timed
        if self.utc_days and not (window.utc_days and window.utc_days[0] in self.utc_days):
            return False
        now, start, end = window.utc_start or 0, self.utc_start or 0, self.utc_end or 2400
        return start <= now < end if start < end else now >= start or now < end


class _Pricing(_Prices):
    discount: Decimal | None = None
    overrides: list[_Override] | None = None


class Offer(BaseModel):
    """An entry of `data.endpoints`. Its prices are read apart, so one odd entry spoils no other."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    tag: str
    provider_name: str | None = None
    quantization: str | None = None
    service_tier: str | None = None
    pricing: Json = None


def read_offer(offer: Offer) -> ProviderEndpoint:
    endpoint = ProviderEndpoint(
        tag=offer.tag,
        provider=offer.provider_name or "",
        quantization=offer.quantization,
        rejected=_failed_tests(offer),
    )
    try:
        _fill_rates(endpoint, _Pricing.model_validate(offer.pricing))
    except (ValidationError, ArithmeticError):
        endpoint.rejected["price"] = "its prices are not readable"
    except ValueError as error:
        endpoint.rejected["price"] = str(error)
    return endpoint


def _failed_tests(offer: Offer) -> dict[str, str]:
    failed = {}
    if (offer.quantization or "unknown").lower() not in _FULL_PRECISION:
        failed["quantized"] = f"quantized to {offer.quantization}"
    for part in offer.tag.lower().split("/")[1:]:
        if _SERVICE_TIER.fullmatch(part):
            failed["tier"] = f"the {part} tier"
        elif _REGION.fullmatch(part):
            failed["regional"] = f"regional ({part})"
        elif not _STANDARD.fullmatch(part):
            failed["variant"] = f"`{part}` is not known to be the standard tier"
    if offer.service_tier and not _STANDARD.fullmatch(offer.service_tier):
        failed["tier"] = f"the {offer.service_tier} tier"
    return failed


def _fill_rates(endpoint: ProviderEndpoint, pricing: _Pricing) -> None:
    discount = pricing.discount or Decimal(0)
    if discount >= 1:
        raise ValueError("a discount of 100% cannot be reversed")
    windows = [override for override in pricing.overrides or [] if override.timed]
    levels = max(
        (_levels(pricing, window) for window in (None, *windows)),
        key=lambda levels: levels[0].get("input", 0) + levels[0].get("output", 0),
    )
    base = levels[0]
    if "input" not in base or "output" not in base:
        raise ValueError("it has no price for input or for output")
    if any(price < 0 for level in levels.values() for price in level.values()):
        raise ValueError("its price is decided per request, by a router")
    if not any(base.values()):
        raise ValueError("it is free, so it has no list price")
    endpoint.rates = _rates(levels, 1 - discount)
    if discount:
        endpoint.discounted = _rates(levels, Decimal(1))
        kind = "discount" if discount > 0 else "markup"
        endpoint.adjustments.append(f"a {kind} of {plain(abs(discount) * 100)}% is reversed")
    if windows:
        endpoint.adjustments.append(
            "priced by time of day; the dearest price in the reply is taken"
        )
    endpoint.adjustments += [
        f"a {name} price of 0 is read as no rate of its own"
        for name, price in base.items()
        if not price and name.startswith("cache")
    ]


def _levels(pricing: _Pricing, window: _Override | None) -> dict[int, dict[str, Decimal]]:
    """The prices above each prompt size at one time of day. Later overrides win."""
    overrides = [o for o in pricing.overrides or [] if o.holds_during(window)]
    levels = {}
    for above in sorted({0, *(o.min_prompt_tokens or 0 for o in overrides)}):
        levels[above] = pricing.stated()
        for override in overrides:
            if (override.min_prompt_tokens or 0) <= above:
                levels[above] |= override.stated()
    return levels


def _rates(levels: dict[int, dict[str, Decimal]], paid_share: Decimal) -> Rates:
    def per_million(level: dict[str, Decimal]) -> dict[str, Decimal]:
        return {
            name: (p if name == "request" else p.scaleb(6) / paid_share).quantize(_NINE_PLACES)
            for name, p in level.items()
            # OpenRouter writes 0 for a class that it does not price apart.
            if p or name in ("input", "output")
        }

    tiers = [{"above": above, **per_million(level)} for above, level in levels.items() if above]
    return Rates.model_validate({**per_million(levels[0]), "tiers": tiers})
