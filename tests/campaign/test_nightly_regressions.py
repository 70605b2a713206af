"""Which earlier nights a night is held against. The nights are made from outcomes, not run."""

import pytest

from tests.support.outcomes import results_of
from tests.support.publishing import git
from twentyfold.campaign.nightly.record import ModelNight, Night
from twentyfold.campaign.nightly.regressions import check_night
from twentyfold.campaign.nightly.settings import NightlySettings
from twentyfold.campaign.nightly.summary import document
from twentyfold.campaign.publishing.publish import commit_and_tag
from twentyfold.campaign.publishing.published import tags
from twentyfold.report.markdown import markdown


@pytest.fixture
def night(tmp_path):
    git(tmp_path, "init")
    (tmp_path / "dvc.lock").write_text("stages: {}")

    def run(passes, errors=0, task="a/t", **settings):
        earlier = tags(tmp_path)
        name = f"n{len(earlier) + 1}"
        marks = "P" * passes + "E" * errors + "F" * (40 - passes - errors)
        metrics = results_of(tmp_path / "results", {"m": {task: marks}}, campaign=name).metrics()
        model = ModelNight.model_validate(metrics.models["m"], from_attributes=True)
        found = Night(campaign=name, models={"m": model})
        check_night(tmp_path, NightlySettings(**settings), earlier, found)
        found.settle()
        files = [f for f in (tmp_path / "results").rglob("*") if f.is_file()]
        names = [str(file.relative_to(tmp_path)) for file in files]
        commit_and_tag(tmp_path, ["dvc.lock", *names], metrics, found)
        return found

    return run


def held_against(night):
    return [(check.role, check.against, check.regressed) for check in night.checks]


def test_slow_decay_shows_against_the_baseline(night, tmp_path):
    assert [night(passes).status for passes in (40, 37, 34)] == ["ok"] * 3
    last = night(29)
    assert held_against(last) == [
        ("last good night", "result/n3", False),
        ("baseline", "result/n1", True),
    ]
    assert (last.status, last.exit_status) == ("regression", 1)
    assert [tag.regressions for tag in tags(tmp_path)] == [[], [], [], ["m"]]


def test_a_regression_is_flagged_until_the_baseline_accepts_it(night):
    night(40)
    night(10)
    assert held_against(night(10)) == [("last good night", "result/n1", True)]
    assert held_against(night(10, baseline="n3")) == [("baseline", "n3", False)]


def test_an_outage_is_no_regression_and_no_good_night(night):
    night(40)
    outage = night(5, errors=35)
    assert (outage.status, outage.exit_status, outage.regressed) == ("outage", 3, [])
    assert held_against(night(10)) == [("last good night", "result/n1", True)]


def test_a_model_that_always_has_an_error_is_still_watched(night):
    night(39, errors=1)
    assert night(5, errors=1).status == "regression"


def test_a_night_with_other_tasks_says_that_it_was_not_compared(night):
    night(40)
    assert night(0, task="a/new").models["m"].warnings == ["result/n1 has no trials to compare."]


def test_names_stay_text_in_the_summary(night):
    task = "a/<b>|[x](y)"
    night(40, task=task)
    summary = markdown(document(night(0, task=task)))
    assert r"fell from 100.0% to 0.0%" in summary and r"a/\<b\>\|\[x\](y)" in summary
