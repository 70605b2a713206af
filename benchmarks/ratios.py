"""From the figures of each round to rows of medians, ratios and targets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from twentyfold.schema import Json

OURS, EARLIER, INSPECT, TB = "ours", "earlier", "inspect", "tb"

Figures = dict[str, float]
Rounds = Sequence[Mapping[str, Figures]]
"""Each round's figures, by contender."""


@dataclass(frozen=True)
class Target:
    """Ours is at most `limit` times the contender's figure; with `less`, that many times less."""

    contender: str
    limit: float
    figure: str | None = None
    """The contender's figure, if it is not the row's."""
    less: bool = False


@dataclass(frozen=True)
class Row:
    figure: str
    title: str
    unit: str
    target: Target | None = None


def _spread(values: Sequence[float]) -> Json:
    return {"median": median(values), "low": min(values), "high": max(values), "rounds": values}


def summarise(row: Row, rounds: Rounds) -> Json:
    """A ratio is taken within each round, whose runs met the machine in the same state."""

    def of(contender: str, figure: str = row.figure) -> list[float]:
        return [r[contender][figure] for r in rounds if figure in r.get(contender, {})]

    def ratio(above: Sequence[float], below: Sequence[float]) -> Json:
        pairs = [a / b for a, b in zip(above, below, strict=False) if b]
        return _spread(pairs) if pairs else None

    others = [name for name in (EARLIER, INSPECT, TB) if of(name)]
    summary = {
        "figure": row.figure,
        "title": row.title,
        "unit": row.unit,
        "values": {name: _spread(of(name)) for name in (OURS, *others)},
        "ours_over": {name: ratio(of(OURS), of(name)) for name in others},
    }
    if target := row.target:
        other = of(target.contender, target.figure or row.figure)
        ours, earlier = (
            ratio(other, of(name)) if target.less else ratio(of(name), other)
            for name in (OURS, EARLIER)
        )
        met = ours and (
            ours["median"] >= target.limit if target.less else ours["median"] <= target.limit
        )
        earlier = None if target.contender == EARLIER else earlier
        summary["target"] = vars(target) | {"ratio": ours, "earlier_ratio": earlier, "met": met}
    return summary


def _shown(spread: Json, unit: str) -> str:
    return f"{spread['median']:,.2f} {unit} ({spread['low']:,.2f} to {spread['high']:,.2f})"


def lines(summary: Json, names: Mapping[str, str]) -> Iterator[str]:
    yield summary["title"]
    for contender, values in summary["values"].items():
        ratio = summary["ours_over"].get(contender)
        versus = f"ours is {_shown(ratio, 'times')}" if ratio else ""
        yield f"  {names[contender]:<12}{_shown(values, summary['unit']):<38}{versus}".rstrip()
    if target := summary.get("target"):
        other = names[target["contender"]]
        if target["figure"]:
            other = names.get(target["figure"], f"{other}'s {target['figure']}")
        bound, unit = ("least", "times less than") if target["less"] else ("most", "times")
        wanted = f"  Target: at {bound} {target['limit']:.3g} {unit} {other}."
        if target["ratio"] is None:
            yield f"{wanted} NOT MEASURED"
            return
        before = target["earlier_ratio"]
        was = f"; {names[EARLIER]} {_shown(before, 'times')}" if before else ""
        verdict = "MET" if target["met"] else "MISSED"
        yield f"{wanted} {verdict}: {_shown(target['ratio'], 'times')}{was}"
