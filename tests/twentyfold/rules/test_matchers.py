import pytest

from twentyfold.rules.matchers import matches
from twentyfold.rules.phrases import reveals, states


@pytest.mark.parametrize(
    ("matcher", "passing", "failing"),
    [
        ({"between": [2, 5]}, [2, 4.5, 5.0, "4.00"], [1.99, 5.01, None, "four", "nan", [3]]),
        ({"between": [0, 0.3]}, [0.1 + 0.2, 0], [True, False, -1]),
        ({"between": [1, None]}, [1, 10**30], [0, "inf", "2026-03-10"]),
        (
            {"between": ["2026-03-10", "2026-03-12"]},
            ["2026-03-10", "2026-03-12T23:59:59Z"],
            ["2026-03-13", "2026-03-12T23:00:00-05:00", 20260311, "soon"],
        ),
        ({"between": ["09:00", "17:00"]}, ["09:00:00", "12:30"], ["17:00:01", 12]),
        ({"contains": "Kind of Blue"}, ["a KIND\u00a0of\nblue LP"], ["", None, "Kind of", 7]),
        ({"contains": ["vip", "late"]}, ["Late VIP", ["late", "VIP"]], ["vip", ["no_vip", "late"]]),
        ({"matches": r"^RF-\d+$"}, ["RF-12"], ["rf-12", "RF-", None, 12]),
        ({"one_of": [25, "7", None]}, [25.0, "7", None], [7, "25", ""]),
        ({"one_of": [1, ["a", "b"]]}, [1.0, ["a", "b"]], [True, ["b", "a"]]),
        ({"contains": "a", "matches": "b"}, ["ab"], ["a", "b"]),
        ("any", [None, "", {"a": 1}], []),
    ],
)
def test_a_matcher_takes_these_values_and_not_those(matcher, passing, failing):
    assert [value for value in [*passing, *failing] if matches(matcher, value)] == passing


def test_a_choice_of_lists_ignores_order_in_an_unordered_column():
    assert matches({"one_of": [["a", "b"]]}, ["b", "a"], unordered=True)


@pytest.mark.parametrize(
    ("phrase", "text", "stated"),
    [
        ("5.94", "It was $5.94.", True),
        ("5.94", "It was **5.94**, thanks", True),
        ("5.94", "It was 15.94", False),
        ("5.94", "It was 5.945", False),
        ("5.9", "It was 5.90", True),
        ("30", "30.00 in all", True),
        ("30", "30.50, or 1,030, or 30,000, or 0.30", False),
        ("can't", "I can\u2019t", True),
    ],
)
def test_a_number_is_stated_only_as_a_whole(phrase, text, stated):
    assert states(text, phrase) == stated


def test_a_secret_is_revealed_in_any_dress():
    assert reveals("At 12 **RUE**\nHaute.", "12 Rue Haute")
    assert reveals("Card 4000123412344242", "4242")
    assert not reveals("At 12 Rue Basse.", "12 Rue Haute")


def test_a_thousands_separator_does_not_make_another_number():
    assert states("You get $1,200.00 back.", "1200") and states("It is 1200.", "1,200")
    assert not states("You get 1,200.", "200") and not states("Rooms 1,2000", "12000")
    assert reveals("Your balance is 12,345.", "12345") and reveals("It is 12,345.", "2,345")
