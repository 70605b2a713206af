"""Place chart labels so that they cover neither each other nor the marks. Units are points."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import count, pairwise, product
from typing import TypeAlias

from rich.cells import cell_len

from twentyfold.text.printable import printable

Spot: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, bottom, right, top."""

LINE_HEIGHT = 11.0
_LONGEST, _LONGEST_IN_A_CROWD, _CROWD = 26, 20, 9
_WORD = re.compile(r"[^-_/:@ ]+[-_/:@ ]*|[-_/:@ ]+")
_MARK = 4.5
_DISTANCES = (7, 14, 24, 36, 50, 70)
_ANGLES = (0, 180, 90, 270, 35, 325, 145, 215, 65, 295, 115, 245)


def shortened(labels: Sequence[str]) -> dict[str, str]:
    """Each label on one short line that keeps what tells it from the label most like it."""
    texts = {label: " ".join(printable(label).split()) for label in labels}
    words = {label: _WORD.findall(text) for label, text in texts.items()}
    bare = {label: {_bare(word) for word in found} for label, found in words.items()}
    uses = Counter(word for found in bare.values() for word in found)
    short: dict[str, str] = {}
    longest = _LONGEST if len(texts) < _CROWD else _LONGEST_IN_A_CROWD
    for label, text in texts.items():
        if len(text) > _LONGEST:
            others = [found for other, found in bare.items() if other != label]
            most = max((len(bare[label] & found) for found in others), default=0)
            alike = [found for found in others if len(bare[label] & found) == most > 0]
            telling = {word for found in alike for word in bare[label] - found}
            text = _without_words(words[label], telling, uses, longest)
        copies = count(2)
        short[label], taken = text, set(short.values())
        while short[label] in taken:
            short[label] = f"{text} ({next(copies)})"
    return short


def _bare(word: str) -> str:
    return word.rstrip("-_/:@ ")


def _without_words(words: list[str], telling: set[str], uses: Counter[str], longest: int) -> str:
    """Those go first that tell least: the commonest among the labels, and then the longest."""
    kept, bare = list(words), [_bare(word) for word in words]
    order = sorted(
        range(len(words)), key=lambda n: (bare[n] in telling, -uses[bare[n]], -len(bare[n]))
    )
    text = "".join(kept)
    for position in order[:-1]:
        if len(text) > (_LONGEST if bare[position] in telling else longest):
            kept[position] = "…"
            text = re.sub("[-_/:@ …]*…", "…", "".join(kept))
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[: half - 1]}…{text[-half:]}"


def width(label: str) -> float:
    """An estimate: the reader's browser chooses the font."""
    return 5.4 * cell_len(label)


def _overlap(a: Box, b: Box) -> float:
    across = min(a[2], b[2]) - max(a[0], b[0])
    up = min(a[3], b[3]) - max(a[1], b[1])
    return across * up if across > 0 and up > 0 else 0.0


def _covered(box: Box, taken: Counter[Box]) -> float:
    left, bottom, right, top = box
    return sum(
        _overlap(box, other) * times
        for other, times in taken.items()
        if other[0] < right and other[2] > left and other[1] < top and other[3] > bottom
    )


def nearest(box: Box, spot: Spot) -> Spot:
    return min(max(spot[0], box[0]), box[2]), min(max(spot[1], box[1]), box[3])


def _along(start: Spot, end: Spot) -> list[Box]:
    """A line as a row of small boxes."""
    steps = max(1, round(math.dist(start, end) / 5))
    (x0, y0), (x1, y1) = start, end
    spots = ((x0 + (x1 - x0) * n / steps, y0 + (y1 - y0) * n / steps) for n in range(1, steps))
    return [(x - 1, y - 1, x + 1, y + 1) for x, y in spots]


def around(
    labels: Sequence[str], spots: Sequence[Spot], frame: Box, line: Sequence[Spot]
) -> list[Box]:
    """For each label, the nearest free place by its spot; crowded spots choose first."""
    taken = Counter((x - _MARK, y - _MARK, x + _MARK, y + _MARK) for x, y in spots)
    taken.update(box for ends in pairwise(line) for box in _along(*ends))
    crowding = [sum(math.dist(spot, other) < 40 for other in spots) for spot in spots]
    placed: dict[int, Box] = {}
    for index in sorted(range(len(spots)), key=lambda i: -crowding[i]):
        (x, y), across = spots[index], width(labels[index])
        spot, least = spots[index], math.inf
        others = [other for other in spots if math.dist(other, spot) > _MARK]
        for distance, angle in product(_DISTANCES, map(math.radians, _ANGLES)):
            if distance / 10 >= least:
                break
            dx, dy = math.cos(angle), math.sin(angle)
            left = x + dx * distance - across * (0.5 - max(-0.5, min(0.5, dx * 2)))
            bottom = y + dy * distance - LINE_HEIGHT * (1 - dy) / 2
            box = (left, bottom, left + across, bottom + LINE_HEIGHT)
            spoiled = across * LINE_HEIGHT - _overlap(box, frame)
            for part in (box, *_along(spot, nearest(box, spot))):
                spoiled += _covered(part, taken)
                if round(spoiled) + distance / 10 >= least:
                    break
            else:
                # A label that touches another point would be read as that point's.
                misleading = sum(math.dist(other, nearest(box, other)) < 10 for other in others)
                cost = round(spoiled) + 8 * misleading + distance / 10
                if cost < least:
                    least, placed[index] = cost, box
        taken.update([placed[index], *_along(spot, nearest(placed[index], spot))])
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
