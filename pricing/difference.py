"""What changed between two snapshots."""

from decimal import Decimal
from typing import Literal

from twentyfold.pricing.rates import CLASSES, Rate, Rates, Tariff
from twentyfold.pricing.snapshot import Quote, Snapshot
from twentyfold.schema import Record


class RateChange(Record):
    token_class: str
    above: int
    before: Rate | None
    after: Rate | None


class ModelChange(Record):
    change: Literal["added", "removed", "changed"]
    endpoint_before: str | None
    endpoint_after: str | None
    """The endpoint's tag, or the outcome that says why there is none."""
    rates: list[RateChange]


class SnapshotDifference(Record):
    format: int = 1
    before: dict[str, str]
    after: dict[str, str]
    models: dict[str, ModelChange]


def difference(before: Snapshot, after: Snapshot) -> SnapshotDifference:
    models = {}
    for name in sorted(before.models | after.models):
        old, new = before.models.get(name), after.models.get(name)
        rates = _rate_changes(old.rates if old else None, new.rates if new else None)
        if rates or _endpoint(old) != _endpoint(new):
            models[name] = ModelChange(
                change="changed" if old and new else "added" if new else "removed",
                endpoint_before=_endpoint(old),
                endpoint_after=_endpoint(new),
                rates=rates,
            )
    return SnapshotDifference(before=before.pin(), after=after.pin(), models=models)


def _endpoint(quote: Quote | None) -> str | None:
    return quote.endpoint or quote.outcome if quote else None


def _rate_changes(old: Rates | None, new: Rates | None) -> list[RateChange]:
    """Compares what is charged, in each tier and class that either side states."""
    stated = {
        (above, name)
        for rates in filter(None, (old, new))
        for above, level in rates.levels().items()
        for name in level
    }

    def charged(rates: Rates | None, above: int, name: str) -> Decimal | None:
        return Tariff(rates).rate(name, above + 1) if rates else None

    changes = [
        RateChange(
            token_class=name,
            above=above,
            before=charged(old, above, name),
            after=charged(new, above, name),
        )
        for above, name in sorted(stated, key=lambda key: (key[0], CLASSES.index(key[1])))
    ]
    return [change for change in changes if change.before != change.after]
