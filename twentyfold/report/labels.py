"""Place chart labels so that they cover neither each other nor the marks. Units are points."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from rich.cells import cell_len

from twentyfold.report.text import printable

Spot: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, bottom, right, top."""

LINE_HEIGHT = 11.0
_LONGEST = 24
_MARK = 4.5
_DISTANCES = (6, 14, 24, 36, 50, 70)
_ANGLES = (0, 180, 90, 270, 35, 325, 145, 215, 65, 295, 115, 245)


def short(label: str) -> str:
    """One line. The middle goes, since names often differ only at their ends."""
    text = " ".join(printable(label).split())
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[: half - 1]}…{text[-half:]}"


def width(label: str) -> float:
    """An estimate: the reader's browser chooses the font."""
    return 5.6 * cell_len(label)


def _overlap(a: Box, b: Box) -> float:
    across = min(a[2], b[2]) - max(a[0], b[0])
    up = min(a[3], b[3]) - max(a[1], b[1])
    return across * up if across > 0 and up > 0 else 0.0


def nearest(box: Box, spot: Spot) -> Spot:
    return min(max(spot[0], box[0]), box[2]), min(max(spot[1], box[1]), box[3])


def around(labels: Sequence[str], spots: Sequence[Spot], frame: Box) -> list[Box]:
    """For each label, the nearest free place by its spot; crowded spots choose first."""
    taken = [(x - _MARK, y - _MARK, x + _MARK, y + _MARK) for x, y in spots]
    crowding = [sum(math.dist(spot, other) < 40 for other in spots) for spot in spots]
    placed: dict[int, Box] = {}
    for index in sorted(range(len(spots)), key=lambda i: -crowding[i]):
        (x, y), across = spots[index], width(labels[index])
        options = []
        for distance in _DISTANCES:
            for angle in map(math.radians, _ANGLES):
                dx, dy = math.cos(angle), math.sin(angle)
                left = x + dx * distance - across * (0.5 - max(-0.5, min(0.5, dx * 2)))
                bottom = y + dy * distance - LINE_HEIGHT * (1 - dy) / 2
                box = (left, bottom, left + across, bottom + LINE_HEIGHT)
                outside = across * LINE_HEIGHT - _overlap(box, frame)
                covered = outside + sum(_overlap(box, other) for other in taken)
                options.append((round(covered), len(options), box))
        placed[index] = min(options)[2]
        taken.append(placed[index])
    return [placed[index] for index in range(len(spots))]


def stacked(heights: Sequence[float], bottom: float, top: float) -> list[float]:
    """The heights, in the same order, moved just enough to leave a line of text for each."""
    order = sorted(range(len(heights)), key=lambda i: (heights[i], -i))
    step = min(LINE_HEIGHT, (top - bottom) / max(1, len(heights) - 1))
    moved = list(heights)
    for index in order:
        moved[index] = max(moved[index], bottom)
        bottom = moved[index] + step
    for index in reversed(order):
        moved[index] = min(moved[index], top)
        top = moved[index] - step
    return moved
