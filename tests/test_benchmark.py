import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.ratios import EARLIER, OURS, TB, Row, Target, lines, summarise

NAMES = {OURS: "ours", EARLIER: "before", TB: "tb"}


def rounds(**figures):
    return [
        {name: {"cpu": value} for name, value in zip(figures, values, strict=True)}
        for values in zip(*figures.values(), strict=True)
    ]


@pytest.mark.parametrize(
    ("target", "said"),
    [
        (Target(EARLIER, 0.5), "MET: 0.50 times (0.25 to 0.75)"),
        (Target(EARLIER, 0.499), "MISSED: 0.50 times"),
        (Target(TB, 25, less=True), "MET: 30.00 times (10.00 to 40.00); before 10.00 times"),
        (Target(TB, 31, less=True), "MISSED"),
        (Target("inspect", 1.5), "NOT MEASURED"),
    ],
)
def test_a_target_is_held_against_the_median_of_each_rounds_ratio(target, said):
    figures = rounds(ours=[1, 2, 6], earlier=[4, 4, 8], tb=[40, 60, 60])
    summary = summarise(Row("cpu", "CPU", "ms", target), figures)
    assert said in list(lines(summary, NAMES | {"inspect": "Inspect AI"}))[-1]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_the_benchmark_plays_a_campaign_and_writes_its_figures(tmp_path):
    script = Path(__file__).parents[1] / "benchmarks/campaign.py"
    command = [
        sys.executable,
        script,
        "models",
        "--quick",
        "--alone",
        "--json",
        tmp_path / "f.json",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (row,) = json.loads((tmp_path / "f.json").read_text())["parts"]["models"]["rows"]
    assert row["values"][OURS]["median"] > 0
