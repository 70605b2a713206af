"""Draw a document's charts. Series are named on the chart, so none relies on its colour."""

import math
from dataclasses import dataclass

from twentyfold.report import labels
from twentyfold.report.axes import Scale, scale_for
from twentyfold.report.blocks import Axis, Bars, Chart, Lines, Scatter
from twentyfold.report.canvas import HEIGHT, WIDTH, Anchor, Canvas
from twentyfold.text import numbers
from twentyfold.text.numbers import Number

_COLOURS = 8
_MOST_DOTS = 12


@dataclass(frozen=True)
class Drawing:
    svg: str | None
    """None when there is nothing to draw."""
    left_out: list[str]
    """The labels of what has no known value."""


def draw(chart: Chart) -> Drawing:
    if isinstance(chart, Scatter):
        return _scatter(chart)
    return _lines(chart) if isinstance(chart, Lines) else _bars(chart)


def _float(value: Number) -> float:
    return math.nan if value is None else float(value)


def _reading(axis: Axis, value: float | str) -> str:
    return f"{axis.title}: {numbers.write(value, axis.unit)}"


def _scatter(chart: Scatter) -> Drawing:
    given = [(point.label, _float(point.x), _float(point.y)) for point in chart.points]
    points = [(label, x, y) for label, x, y in given if math.isfinite(x + y)]
    left_out = [label for label, x, y in given if not math.isfinite(x + y)]
    if not points:
        return Drawing(None, left_out)
    names, xs, ys = map(list, zip(*points, strict=True))
    on_frontier = chart.frontier or ()
    short = labels.shortened([point.label for point in chart.points])
    if chart.diagonal:
        page = Canvas(chart.title, scale_for(chart.x, xs + ys), scale_for(chart.y, xs + ys))
        page.line([(end, end) for end in (page.x.start, page.x.end)], "guide")
    else:
        scales = scale_for(chart.x, xs, "around"), scale_for(chart.y, ys, "around")
        page = Canvas(chart.title, *scales)
    frontier = sorted((x, y) for label, x, y in points if label in on_frontier)
    page.line(frontier, "line s0")
    spots = [page.spot(x, y) for x, y in zip(xs, ys, strict=True)]
    line = [page.spot(x, y) for x, y in frontier]
    frame = (*page.frame[:2], page.frame[2] + 20, page.frame[3] + 8)
    boxes = labels.around([short[name] for name in names], spots, frame, line)
    for name, spot, box in zip(names, spots, boxes, strict=True):
        edge = labels.nearest(box, spot)
        if edge[1] != spot[1] or math.dist(spot, edge) > 10:
            page.leader(spot, edge, name)
    placed = zip(points, spots, boxes, strict=True)
    # The frontier's points come last, so that none is hidden under a rival.
    for (name, x, y), spot, box in sorted(placed, key=lambda p: p[0][0] in on_frontier):
        behind = chart.frontier is not None and name not in chart.frontier
        tip = "\n".join([name, _reading(chart.x, x), _reading(chart.y, y)])
        page.dot(spot, "dot hollow" if behind else "dot s0", name, tip)
        anchor: Anchor = "start" if box[0] >= spot[0] else "end" if box[2] <= spot[0] else "middle"
        across = {"start": box[0], "end": box[2], "middle": (box[0] + box[2]) / 2}[anchor]
        at, style = (across, (box[1] + box[3]) / 2), "name quiet" if behind else "name"
        page.text(at, short[name], style, anchor, name, tip)
    return Drawing(page.svg(), left_out)


def _lines(chart: Lines) -> Drawing:
    known = [
        (series, [(x, _float(y)) for x, y in series.points if math.isfinite(_float(y))])
        for series in chart.series
    ]
    left_out = [series.label for series, points in known if not points]
    if len(left_out) == len(known):
        return Drawing(None, left_out)
    every_x = [x for series in chart.series for x, _ in series.points]
    categories = list(dict.fromkeys(x for x in every_x if isinstance(x, str)))
    positions = {category: position for position, category in enumerate(categories)}

    def place(x: float | str) -> float:
        return positions[x] if isinstance(x, str) else x

    drawn = [(index, series, points) for index, (series, points) in enumerate(known) if points]
    short = labels.shortened([series.label for series in chart.series])
    left, right = 56, max(40, 18 + max(labels.width(short[s.label]) for _, s, _ in drawn))
    height = max(HEIGHT, 48 + labels.LINE_HEIGHT * len(drawn))
    if categories:
        names = list(labels.shortened(categories).values())
        each = (WIDTH - left - right) / len(names)
        step = math.ceil((max(map(labels.width, names)) + 8) / each)
        across = Scale(-0.3, len(names) - 0.7, chart.x.title, list(enumerate(names))[::-step])
    else:
        across = scale_for(chart.x, [place(x) for x in every_x], "exact")
    upward = scale_for(chart.y, [y for _, _, points in drawn for _, y in points])
    page = Canvas(chart.title, across, upward, left, right, height)
    ends = [page.spot(place(points[-1][0]), points[-1][1]) for _, _, points in drawn]
    heights = labels.stacked([y for _, y in ends], page.frame[1], page.frame[3])
    for (index, series, points), end, up in zip(drawn, ends, heights, strict=True):
        name, colour = series.label, f"s{index % _COLOURS}"
        style = f"line {colour} dash{index // _COLOURS % 3}"
        page.line([(place(x), y) for x, y in points], style, name)
        # A few marks carry the readings of a long line; more would hide it.
        every = math.ceil(len(points) / (_MOST_DOTS if categories else 4))
        for number, (x, y) in enumerate(points, 1):
            if not (x in series.flagged or number % every == 0 or number in (1, len(points))):
                continue
            tip = "\n".join([name, _reading(chart.x, x), _reading(chart.y, y)])
            if x in series.flagged:
                page.cross(page.spot(place(x), y), "dot flagged", name, tip)
            else:
                page.dot(page.spot(place(x), y), f"dot small {colour}", name, tip)
        page.leader(end, (page.frame[2] + 11, up), name)
        page.text((page.frame[2] + 13, up), short[name], f"name {colour}", "start", name, tip)
    return Drawing(page.svg(), left_out)


def _bars(chart: Bars) -> Drawing:
    bars = [bar for bar in chart.bars if math.isfinite(_float(bar.value))]
    left_out = [bar.label for bar in chart.bars if bar not in bars]
    if not bars:
        return Drawing(None, left_out)
    unit = chart.axis.unit
    short = labels.shortened([bar.label for bar in bars])
    names = [short[bar.label] for bar in bars]
    readings = [numbers.write(bar.value, unit) for bar in bars]
    left, right = (14 + max(map(labels.width, texts)) for texts in (names, readings))
    height = 48 + len(bars) * (24 if len(bars) < 10 else 16)
    reach = [_float(end) for bar in bars for end in (bar.value, *(bar.interval or ()))]
    across = scale_for(chart.axis, [end for end in reach if math.isfinite(end)])
    rows = Scale(len(bars) - 0.4, -0.6)
    page, start = Canvas(chart.title, across, rows, left, right, height), max(0.0, across.start)
    for row, (bar, name, reading) in enumerate(zip(bars, names, readings, strict=True)):
        value, tip = _float(bar.value), f"{bar.label}\n{chart.axis.title}: {reading}"
        if bar.interval:
            tip += f" ({numbers.interval(bar.interval, unit)})"
        corners = (start, row - 0.3), (value, row - 0.3), (value, row + 0.3), (start, row + 0.3)
        page.line(corners, "bar below" if value < 0 else "bar", bar.label, tip)
        if bar.interval and math.isfinite(sum(bar.interval)):
            low, high = bar.interval
            ys = [row - 0.15, row + 0.15, row, row, row - 0.15, row + 0.15]
            page.line(zip([low] * 3 + [high] * 3, ys, strict=True), "whisker", bar.label, tip)
        up = page.spot(value, row)[1]
        page.text((left - 8, up), name, "name", "end", bar.label, tip)
        page.text((WIDTH - 2, up), reading, "name", "end", bar.label)
    page.line([(start, rows.start), (start, rows.end)], "zero")
    return Drawing(page.svg(), left_out)
