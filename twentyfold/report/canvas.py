"""A chart as inline SVG, with classes in place of colours.

The page's style sheet then does light, dark and highlighting, and no chart needs a script.
Marks of one `series` light up together, and a `tip` shows when its mark is pointed at.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Literal

from twentyfold.report import labels
from twentyfold.report.axes import Scale
from twentyfold.report.labels import Spot
from twentyfold.text.printable import printable

WIDTH, HEIGHT = 430, 310
_CROSS = ((0, 1), (1, 2), (2, 1), (1, 0), (2, -1), (1, -2))
"""Half of its outline."""

Anchor = Literal["start", "middle", "end"]


def _escaped(text: str) -> str:
    return escape(printable(text)).replace("\n", "&#10;")


@dataclass
class Canvas:
    """A spot is in points from the bottom left. `spot` gives the one of a pair of values."""

    title: str
    x: Scale
    y: Scale
    left: float = 56
    right: float = 14
    height: float = HEIGHT
    _marks: list[str] = field(default_factory=list)
    _texts: list[str] = field(default_factory=list)
    """They lie over all other marks."""

    @property
    def frame(self) -> labels.Box:
        return self.left, 38, WIDTH - self.right, self.height - 10

    def spot(self, x: float, y: float) -> Spot:
        left, bottom, right, top = self.frame
        return left + (right - left) * self.x.share(x), bottom + (top - bottom) * self.y.share(y)

    def line(self, values: Iterable[Spot], classes: str, series: str = "", tip: str = "") -> None:
        """Through pairs of values. With the class `bar`, it is filled."""
        if spots := [self.spot(x, y) for x, y in values]:
            self._marks.append(_group(self._path(*spots), classes, series, tip))

    def leader(self, start: Spot, end: Spot, series: str) -> None:
        # A long one, from a series that ended early, must not pass for more of the series.
        style = "guide" if abs(end[0] - start[0]) > 72 else "leader"
        self._marks.append(_group(self._path(start, end), style, series))

    def dot(self, at: Spot, classes: str, series: str, tip: str) -> None:
        radius = 2 if "small" in classes else 3.5
        circle = f'<circle cx="{at[0]:.2f}" cy="{self.height - at[1]:.2f}" r="{radius}"/>'
        self._marks.append(_group(circle, classes, series, tip))

    def cross(self, at: Spot, classes: str, series: str, tip: str) -> None:
        outline = [(at[0] + x * by, at[1] + y * by) for by in (2.25, -2.25) for x, y in _CROSS]
        self._marks.append(_group(self._path(*outline, outline[0]), classes, series, tip))

    def text(
        self, at: Spot, text: str, classes: str, anchor: Anchor, series: str, tip: str = ""
    ) -> None:
        self._texts.append(_group(self._text(at, text, anchor), classes, series, tip))

    def svg(self) -> str:
        about = f'viewBox="0 0 {WIDTH} {self.height:g}" role="img"'
        drawn = "".join([*self._axes(), *self._marks, *self._texts])
        return f'<svg {about} aria-label="{_escaped(self.title)}">{drawn}</svg>'

    def _axes(self) -> Iterator[str]:
        left, bottom, right, top = self.frame
        yield self._path((left, bottom), (right, bottom))
        for value, text in self.x.ticks:
            across = self.spot(value, self.y.start)[0]
            yield self._path((across, bottom), (across, top))
            yield self._text((across, bottom - 11.7), text, "middle")
        yield self._text(((left + right) / 2, bottom - 25.7), self.x.title, "middle")
        for value, text in self.y.ticks:
            up = self.spot(self.x.start, value)[1]
            yield self._path((left, up), (right, up))
            yield self._text((left - 7.5, up), text, "end")
        if self.y.title:
            widest = max((labels.width(text) for _, text in self.y.ticks), default=0)
            across, down = left - 16 - widest * 1.2, self.height - (bottom + top) / 2
            turned = f'transform="translate({across:.2f} {down:.2f}) rotate(-90)"'
            yield f'<text {turned} text-anchor="middle">{_escaped(self.y.title)}</text>'

    def _path(self, *spots: Spot) -> str:
        corners = "L".join(f"{across:.2f} {self.height - up:.2f}" for across, up in spots)
        return f'<path d="M{corners}"/>'

    def _text(self, at: Spot, text: str, anchor: Anchor) -> str:
        """`at` is half way up the letters."""
        place = f'x="{at[0]:.2f}" y="{self.height - at[1] + 3.4:.2f}" text-anchor="{anchor}"'
        return f"<text {place}>{_escaped(text)}</text>"


def _group(shape: str, classes: str, series: str, tip: str = "") -> str:
    about = {"class": classes, "data-series": series, "data-tip": tip}
    attributes = " ".join(f'{name}="{_escaped(text)}"' for name, text in about.items() if text)
    return f"<g {attributes}>{shape}</g>"
