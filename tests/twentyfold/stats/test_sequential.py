import itertools

import numpy as np
import pytest
from scipy import stats

from benchmarks import gate as simulation
from twentyfold.stats import sequential
from twentyfold.stats.sequential import Design, Reference, can_show_a_drop, looks, p_value, pool

DESIGN = Design(drop=0.1, repeats=20, false_alarm_rate=0.005)


def reference(*passed, trials=20):
    counts = np.full(len(passed), trials)
    return Reference(np.array(passed), counts, counts, len(passed))


def played(before, marks, design=DESIGN):
    """The finding and its round, when task i always gives marks[i]: 1, 0, or -1 for an error."""
    for size in looks(design.repeats):
        if finding := design.decide(before, np.tile(np.int8(marks), (size, 1))):
            return finding, size
    return None


def test_a_night_stops_as_soon_as_it_knows():
    steady = reference(*[20] * 100)
    assert played(steady, [1] * 100) == ("ruled out", 1)
    assert played(steady, [0] * 10 + [1] * 90) == ("drop", 1)
    assert played(reference(20), [1], Design(0.03, 20, 0.005)) == ("undecided", 20)


def test_trials_without_a_verdict_neither_show_a_drop_nor_rule_one_out():
    steady = reference(*[20] * 100)
    assert played(steady, [-1] * 100) == ("interrupted", 1)
    assert played(steady, [-1] * 10 + [1] * 90) == ("undecided", 20)
    assert played(steady, [-1] * 60 + [0] * 40) == ("drop", 1)


def test_only_tasks_that_failed_often_and_always_are_skipped():
    worth = can_show_a_drop(np.array([0, 1, 0, 0]), np.array([20, 20, 3, 0]))
    assert worth.tolist() == [False, True, True, False]


def test_the_exact_test_knows_that_a_task_was_chosen_for_passing():
    assert p_value(reference(*[1] * 200), np.zeros((20, 200), np.int8)) == 1
    hands = [sum(hand) for hand in itertools.combinations([1] * 2 + [0] * 12, 4) if sum(hand) < 2]
    exact = hands.count(0) / len(hands)
    assert p_value(reference(2, trials=10), np.zeros((4, 1), np.int8)) == pytest.approx(exact)


@pytest.mark.parametrize("chance", [0.02, 0.05, 0.1, 0.3, 0.9])
def test_choosing_tasks_does_not_make_an_unchanged_model_seem_to_fall(chance):
    weights = stats.binom.pmf(range(1, 21), 20, chance)
    then, tonight = weights @ reference(*range(1, 21)).rates, weights.sum() * chance
    assert then == pytest.approx(tonight, abs=2e-4)


def test_the_boundary_is_pococks():
    assert sequential._chance_of_crossing(2.413, np.arange(1, 6) / 5) == pytest.approx(0.025, 0.01)


def test_nights_that_each_rule_a_drop_out_show_a_smaller_one_together():
    before = reference(*[10] * 400)
    night = np.int8([[1] * 184 + [0] * 216] * 2)
    assert DESIGN.decide(before, night) == "ruled out"
    assert not DESIGN.shows_a_drift(before, pool([night]))
    assert DESIGN.shows_a_drift(before, pool([night] * 7))


def test_at_full_size_quiet_nights_are_quiet_and_short_and_a_drop_is_caught():
    profile = simulation.PROFILES["a weak model"]
    quiet = simulation.quiet_fortnights(profile, 5)
    assert quiet.alarms == 0 and quiet.trials < 507 * 20 / 6 and quiet.covered > 0.9
    assert simulation.caught(profile, simulation.spread_evenly, drops=60)[0] >= 0.9
