"""For each thing that an audit cannot tell, the commands that would."""

import shlex
from collections.abc import Mapping

from twentyfold.pricing.card import Price

_FILE = "today.json"


def openrouter_id(price: Price) -> str | None:
    name = (price.listed_as or "").partition("@")[0]
    return name if "/" in name and not price.hourly else None


def for_listing(prices: Mapping[str, Price], audit: str) -> str:
    """How to learn what providers charge for these models. `audit` is this audit's command."""
    ids = sorted({name for price in prices.values() if (name := openrouter_id(price))})
    steps = []
    if ids:
        steps.append(
            f"Run `twentyfold prices refresh {shlex.join(ids)} --out {_FILE}`, "
            f"then `{audit} --snapshot {_FILE}`."
        )
    if others := [name for name, price in prices.items() if not openrouter_id(price)]:
        steps.append(
            f"To hold {', '.join(others)} against providers' offers, write an OpenRouter id under "
            "`price`, and run `twentyfold prices refresh` and `twentyfold run`; no trial is rerun."
        )
        if priced := [name for name in others if prices[name].rates]:
            steps.append(f"Or try a figure of your own: `{audit} --change {priced[0]}=-20%`.")
    return " ".join(steps)


def for_rates(subject: str, audit: str) -> str:
    return (
        "Give it a `price` in params.yaml, and `twentyfold run` prices the stored usage. To try "
        f"rates here: `{audit} --rate {subject}.input=USD --rate {subject}.output=USD`"
    )
