"""The what-ifs that a user writes on the command line."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

from twentyfold.errors import BadInput
from twentyfold.pricing.rates import CLASSES

_NUMBER = r"[0-9]{0,6}\.?[0-9]{1,9}"


@dataclass(frozen=True)
class RateOverride:
    subject: str
    token_class: str
    usd: Decimal


@dataclass(frozen=True)
class PriceChange:
    subject: str
    factor: Decimal

    def __str__(self) -> str:
        return f"every rate of {self.subject} changes by {self.factor - 1:+%}"


def rate_override(text: str) -> RateOverride:
    found = re.fullmatch(rf"(.+)\.({'|'.join(CLASSES)}) *= *\$?({_NUMBER})", text.strip())
    if not found:
        raise BadInput(
            f"--rate `{text}`: write MODEL.CLASS=USD, as in gpt-5.4.output=12. "
            f"The classes are {', '.join(CLASSES)}."
        )
    return RateOverride(found[1], found[2], Decimal(found[3]))


def price_change(text: str) -> PriceChange:
    found = re.fullmatch(rf"(.+?) *= *([-+]?{_NUMBER}) *%", text.strip())
    if not found or Decimal(found[2]) < -100:
        raise BadInput(
            f"--change `{text}`: write MODEL=PERCENT, as in gpt-5.4=+3%, and no less than -100%."
        )
    return PriceChange(found[1], 1 + Decimal(found[2]).scaleb(-2))


def can_hold_together(changes: Sequence[RateOverride | PriceChange]) -> bool:
    """Two values for one thing are alternatives."""
    return len({(c.subject, getattr(c, "token_class", None)) for c in changes}) == len(changes)


def require_priced(subject: str, priced: Collection[str]) -> None:
    if subject not in priced:
        way_out = f"Use one of: {', '.join(priced)}." if priced else "Give it a `price` first."
        raise BadInput(f"`{subject}` has no price here to change. {way_out}")
