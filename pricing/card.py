"""The rate card: the rates of one result, complete enough to reprice and audit it anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from twentyfold.costs import Meter
from twentyfold.errors import BadInput
from twentyfold.messages import Role
from twentyfold.pricing.charges import Pricer
from twentyfold.pricing.rates import CLASSES, Rates
from twentyfold.pricing.settings import PricingSettings
from twentyfold.pricing.snapshot import Quote, Snapshot, load_snapshot, snapshot_path
from twentyfold.schema import Json, Record

INLINE = "inline in params.yaml"
INLINE_EXAMPLE = "{input: 2.5, cache_read: 0.25, output: 15}"
IMPLAUSIBLY_LOW = Decimal("0.001")


@dataclass(frozen=True)
class Priced:
    """A model in one role, as params.yaml describes it."""

    price: str | dict[str, Json] | None
    model: str | None
    place: str


class Price(Quote):
    place: str
    model: str | None = None
    """The id that requests name."""
    name: str | None = None
    """Its entry in the snapshot."""
    caveats: list[str] = []
    """What to say beside every cost that rests on it."""


class RateCard(Record):
    format: int = 1
    snapshot_date: date
    snapshot_hash: str
    agents: dict[str, Price]
    user: Price | None = None
    judge: Price | None = None

    def prices(self, model_name: str) -> dict[Role, Price]:
        """The price of each role that has a model in this agent's trials."""
        roles: dict[Role, Price | None] = {
            "agent": self.agents.get(model_name),
            "user": self.user,
            "judge": self.judge,
        }
        return {role: price for role, price in roles.items() if price}

    def all_prices(self) -> list[Price]:
        return [price for price in (*self.agents.values(), self.user, self.judge) if price]

    def pricer(self, model_name: str) -> Pricer:
        prices = self.prices(model_name)
        return Pricer(
            {role: price.rates for role, price in prices.items() if price.rates},
            {role: p.caveats if p.rates else [p.reason] for role, p in prices.items()},
        )

    def meter(self, model_name: str) -> Meter:
        return self.pricer(model_name)

    def unpriced(self) -> list[str]:
        return [price.place for price in self.all_prices() if price.rates is None]

    def pin(self) -> dict[str, Json]:
        return {"date": self.snapshot_date.isoformat(), "hash": self.snapshot_hash}


def build_card(
    settings: PricingSettings,
    workspace: Path,
    *,
    agents: Mapping[str, Priced],
    user: Priced | None,
    judge: Priced | None,
) -> RateCard:
    snapshot = load_snapshot(snapshot_path(settings, workspace))
    return RateCard(
        snapshot_date=snapshot.date,
        snapshot_hash=snapshot.hash,
        agents={name: _price(agents[name], snapshot) for name in sorted(agents)},
        user=_price(user, snapshot) if user else None,
        judge=_price(judge, snapshot) if judge else None,
    )


def _price(priced: Priced, snapshot: Snapshot) -> Price:
    if isinstance(priced.price, dict):
        return _inline(priced)
    name = priced.model if priced.price is None else priced.price
    if name in snapshot.models:
        quote = snapshot.models[name]
        price = Price(**dict(quote), place=priced.place, model=priced.model, name=name)
        if quote.rates is None:
            price.reason = f"the snapshot has no rate for {name}: {quote.reason}"
        elif priced.price is None:
            price.caveats = [f"no `price` is set, so the snapshot's entry for {name} is used"]
        return price
    if priced.price is not None:
        close = _closest(priced.price, snapshot)
        raise BadInput(
            f"{priced.place}: price `{priced.price}` is not in the snapshot of {snapshot.date}. "
            + (f"Did you mean `{close}`? " if close else "")
            + "List its names with `twentyfold prices show`, add one with `twentyfold prices "
            f"refresh`, or write USD per million tokens inline: {INLINE_EXAMPLE}."
        )
    reason = "no `price` is set in params.yaml"
    return Price(outcome="no_price", reason=reason, place=priced.place, model=priced.model)


def _closest(name: str, snapshot: Snapshot) -> str | None:
    names = {key.partition("/")[2]: key for key in snapshot.models}
    close = get_close_matches(name.lower().rpartition("/")[2], names, n=1)
    return names[close[0]] if close else None


def _inline(priced: Priced) -> Price:
    try:
        rates = Rates.model_validate(priced.price)
    except ValidationError as error:
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        problem = {
            "extra_forbidden": f"unknown key. Use {', '.join(CLASSES)}, tiers",
            "missing": "this key is required",
        }.get(first["type"], f"{first['msg']}, not {first['input']!r:.60}")
        raise BadInput(
            f"{priced.place}: price.{'.'.join(map(str, first['loc']))}: {problem}. "
            f"Write USD per million tokens, as in {INLINE_EXAMPLE}."
        ) from None
    low = 0 < max(rates.input, rates.output) < IMPLAUSIBLY_LOW
    caveats = ["the inline rates look like USD per token; they are read per million"] if low else []
    return Price(
        rates=rates, source=INLINE, place=priced.place, model=priced.model, caveats=caveats
    )
