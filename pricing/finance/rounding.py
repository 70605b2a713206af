"""Round amounts so that the rounded parts still add up to the rounded whole."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from math import floor


def rounded_parts(parts: Sequence[Decimal | Fraction], places: int) -> list[Decimal]:
    """Each is rounded down, and those that lost the most by that are then rounded up."""
    scaled = [Fraction(part) * 10**places for part in parts]
    units = [floor(part) for part in scaled]
    by_loss = sorted(range(len(units)), key=lambda i: units[i] - scaled[i])
    for index in by_loss[: floor(sum(scaled) + Fraction(1, 2)) - sum(units)]:
        units[index] += 1
    return [Decimal(unit).scaleb(-places) for unit in units]


def places_for(amounts: Iterable[Decimal | None]) -> int:
    """Cents, unless every amount is so small that cents would hide it."""
    return 6 if 0 < max((abs(amount) for amount in amounts if amount), default=0) < 1 else 2


def written(amounts: Sequence[Decimal | None], places: int, plus: str = "") -> list[str]:
    """A column of dollars that adds up as printed."""
    known = iter(rounded_parts([amount for amount in amounts if amount is not None], places))
    rounded = (None if amount is None else next(known) for amount in amounts)
    return [
        "unknown" if usd is None else f"{'-' if usd < 0 else plus * bool(usd)}${abs(usd):,f}"
        for usd in rounded
    ]
