import pytest

from twentyfold.report.axes import scale_for
from twentyfold.report.blocks import Axis


@pytest.mark.parametrize(
    ("axis", "values", "fit", "ticks"),
    [
        (Axis("", "percent"), [0.9], "from zero", "0% 20% 40% 60% 80% 100%"),
        (Axis("", "percent"), [0], "around", "0% 20% 40% 60% 80% 100%"),
        (Axis("", "number"), [-3, 7], "from zero", "-2 0 2 4 6"),
        (Axis("", "number"), [0.1, 0.7], "exact", "0.1 0.2 0.3 0.4 0.5 0.6 0.7"),
        (Axis("", "count"), [1, 3], "exact", "1 2 3"),
        (Axis("", "count"), [1], "exact", "1 2"),
        (Axis("", "usd", log=True), [0.1, 1], "around", "$0.10 $0.20 $0.50 $1"),
        (Axis("", "usd", log=True), [0.01, 10], "around", "$0.01 $0.10 $1 $10"),
    ],
)
def test_ticks_are_few_and_round(axis, values, fit, ticks):
    assert " ".join(text for _, text in scale_for(axis, values, fit).ticks) == ticks


def test_a_log_scale_gives_equal_ratios_equal_room():
    scale = scale_for(Axis("", "usd", log=True), [1, 100])
    assert 0 < scale.share(1) < scale.share(100) < 1
    assert scale.share(10) == pytest.approx(0.5)
