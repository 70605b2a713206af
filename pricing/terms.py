"""From list price to what is payable: service tiers first, then a negotiated discount."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from twentyfold.pricing.rates import plain

USUAL_FACTORS = {"flex": Decimal("0.5"), "priority": Decimal(2), "fast": Decimal(2)}
"""Stored results rest on these and do not record them, so they must never change."""


@dataclass(frozen=True)
class Terms:
    discount: Decimal = Decimal(0)
    tier_factors: Mapping[str, Decimal] = field(default_factory=dict)

    def factor(self, tier: str) -> Decimal | None:
        return self.tier_factors.get(tier, USUAL_FACTORS.get(tier))

    def payable(
        self, listed: Decimal | None, by_tier: Mapping[str, Decimal | None]
    ) -> Decimal | None:
        """`by_tier` holds the parts of `listed` that were not served on the standard tier."""
        for tier, part in by_tier.items():
            factor = self.factor(tier)
            if listed is None or part is None or factor is None:
                return None
            listed += part * (factor - 1)
        return None if listed is None else listed * (1 - self.discount)

    def notes(self, tiers: Iterable[str]) -> Iterator[str]:
        """What is assumed or unknown about these tiers."""
        for tier in sorted(set(tiers) - set(self.tier_factors)):
            if tier in USUAL_FACTORS:
                yield (
                    f"{tier} requests are taken as payable at {plain(USUAL_FACTORS[tier])} x list, "
                    "unless `tier_factors` says otherwise"
                )
            else:
                yield (
                    f"payable amount unknown, the `{tier}` tier has no price. "
                    "Give it one under `tier_factors`, then `twentyfold run` prices it"
                )
