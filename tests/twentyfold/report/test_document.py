import re
from itertools import combinations

import pytest

from tests.support.outcomes import results_of
from twentyfold.errors import BadInput
from twentyfold.report import labels
from twentyfold.report.blocks import (
    Axis,
    Bar,
    Bars,
    Column,
    Document,
    Lines,
    Notice,
    Point,
    Scatter,
    Section,
    Series,
    Table,
)
from twentyfold.report.document import print_document, write_document
from twentyfold.report.site import write_report

COST, RATE = Axis("Cost", "usd", log=True), Axis("pass@1", "percent")


def page_of(folder, *blocks):
    return write_document(Document("Title", [Section("Part", blocks)]), folder).read_text()


def test_a_table_too_wide_goes_on_below_with_every_number_whole(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    table = Table(["Model", *(Column(n, "usd") for n in "ABCD")], [["m", 1000, 2000, 3000, 4000]])
    print_document(Document("Title", [Section("", [Notice("Mind this.", "bad"), table])]))
    lines = capsys.readouterr().out.splitlines()
    assert "problem: Mind this." in lines
    assert [line.split() for line in lines if line.startswith("m ")] == [
        ["m", "$1,000.00", "$2,000.00", "$3,000.00"],
        ["m", "$4,000.00"],
    ]


def test_a_scatter_puts_dearer_to_the_right_and_better_above(tmp_path):
    points = [Point("cheap", 0.01, 0.2), Point("dear", 1, 0.9), Point("unpriced", None, 0.5)]
    page = page_of(tmp_path, Scatter("Chart", COST, RATE, points, ["cheap"]))
    dots = re.findall(
        r'class="dot (\w+)" data-series="(\w+)".*?<circle cx="(\S+)" cy="(\S+)"', page
    )
    dear, cheap = dots  # The frontier is drawn last, on top.
    assert (cheap[:2], dear[:2]) == (("s0", "cheap"), ("hollow", "dear"))
    assert float(cheap[2]) < float(dear[2]) and float(cheap[3]) > float(dear[3])
    assert "Cost (log scale)" in page
    assert "Unknown or undefined for unpriced." in page


def test_a_free_model_stays_on_a_cost_chart(tmp_path):
    page = page_of(tmp_path, Scatter("Chart", COST, RATE, [Point("a", 0, 0), Point("b", 9, 1)]))
    assert page.count('class="dot ') == 2
    assert "log scale" not in page


def test_bars_and_lines_carry_their_readings(tmp_path):
    bars = Bars("Bars", Axis("Change", "points"), [Bar("retail", -0.05, (-0.1, 0.01))])
    lines = Lines("Lines", Axis("Night"), RATE, [Series("m", [("one", 0.5), ("two", None)])])
    page = page_of(tmp_path, bars, lines)
    assert "Change: -5.0 pp (-10.0 to +1.0 pp)" in page
    assert "pass@1: 50.0%" in page
    assert "Night: two" not in page


def test_labels_of_points_in_one_place_do_not_cover_each_other():
    boxes = labels.around(["a-long-name"] * 6, [(200, 150)] * 6, (0, 0, 400, 300), [])
    for a, b in combinations(boxes, 2):
        assert min(a[2], b[2]) - max(a[0], b[0]) < 1 or min(a[3], b[3]) - max(a[1], b[1]) < 1
    assert labels.stacked([100, 100, 20], 0, 100) == [100, 100 - labels.LINE_HEIGHT, 20]


def test_a_page_replaces_only_an_earlier_one_of_its_kind(tmp_path):
    page_of(tmp_path / "ours", Notice("First."))
    assert "Second." in page_of(tmp_path / "ours", Notice("Second."))
    report = write_report(results_of(tmp_path / "results", {"m": {"a/1": "P"}}))
    (tmp_path / "index.html").write_text("My home page")
    for page in (report, tmp_path / "index.html"):
        before = page.read_bytes()
        with pytest.raises(BadInput, match="so it stays"):
            page_of(page.parent)
        assert page.read_bytes() == before
    with pytest.raises(BadInput, match="a file is in the way"):
        page_of(tmp_path / "index.html")
