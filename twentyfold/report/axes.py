"""What an axis spans, and where its ticks are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from twentyfold.report.blocks import Axis
from twentyfold.text import numbers

Fit: TypeAlias = Literal["from zero", "around", "exact"]

_MOST_STEPS = 6


@dataclass(frozen=True)
class Scale:
    start: float
    end: float
    title: str = ""
    ticks: Sequence[tuple[float, str]] = ()
    log: bool = False

    def share(self, value: float) -> float:
        """0 at the start, and 1 at the end."""
        if self.log:
            return math.log(value / self.start) / math.log(self.end / self.start)
        return (value - self.start) / (self.end - self.start)


def scale_for(axis: Axis, values: Sequence[float], fit: Fit = "from zero") -> Scale:
    low, high = min(values), max(values)
    title, log = axis.title, axis.log and low > 0 and high / low >= 4
    if log:
        room = (high / low) ** 0.1
        start, end, title = low / room, high * room, f"{title} (log scale)"
        ticks = _log_ticks(start, end, (1, 2, 5) if high / low < 100 else (1,))
    else:
        start, end = _limits(low, high, axis, fit)
        ticks = _even_ticks(start, end, whole=axis.unit == "count")
    return Scale(start, end, title, [(at, numbers.tick(at, axis.unit)) for at in ticks], log)


def _limits(low: float, high: float, axis: Axis, fit: Fit) -> tuple[float, float]:
    if fit == "exact":
        return low, high if high > low else low + 1
    share = axis.unit == "percent" and high <= 1
    if fit == "around" and 0 < low < high:
        # Never so close that a trifling difference fills the chart.
        room = max((high - low) * 0.15, high * 0.1)
        start, end = max(0, low - room), high + room
    else:
        low, high = min(low, 0), max(high, 0)
        span = high - low or 1
        start, end = low - span * 0.06 * (low < 0), low + span * 1.06
        end = 1.04 if share and high > 0.5 else end
    return start, min(end, 1.04) if share else end


def _even_ticks(start: float, end: float, *, whole: bool) -> list[float]:
    least = (end - start) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if round(least / power, 9) <= factor)
    if whole and math.floor(end) > math.ceil(start):
        step = max(step, 1)
    first, last = math.ceil(round(start / step, 9)), math.floor(round(end / step, 9))
    return [step * number for number in range(first, last + 1)]


def _log_ticks(start: float, end: float, factors: Sequence[int]) -> list[float]:
    powers = range(math.floor(math.log10(start)), math.ceil(math.log10(end)) + 1)
    ticks = [factor * 10.0**power for power in powers for factor in factors]
    inside = [tick for tick in ticks if start <= tick <= end]
    return inside[:: math.ceil(len(inside) / 9)]
