"""Round amounts so that the rounded parts still add up to the rounded whole."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from math import floor

from twentyfold.pricing.charges import known_sum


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


def rounded(amount: Decimal | None, places: int) -> Decimal | None:
    return None if amount is None else rounded_parts([amount], places)[0]


def dollars(amount: Decimal | None, places: int, plus: str = "") -> str:
    usd = rounded(amount, places)
    return "unknown" if usd is None else f"{'-' if usd < 0 else plus * bool(usd)}${abs(usd):,f}"


def rounding_error(amounts: Sequence[Decimal | None], places: int) -> Decimal:
    """What to add to these amounts, each rounded on its own, to get their rounded sum."""
    whole = rounded(known_sum(amounts), places)
    parts = known_sum(rounded(amount, places) for amount in amounts)
    return Decimal(0) if whole is None or parts is None else whole - parts
