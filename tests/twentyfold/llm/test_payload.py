import pytest

from twentyfold.llm.payload import loads


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999", "9" * 5000], ids=lambda n: n[:9])
def test_a_number_that_cannot_be_stored_does_not_make_a_reply_unreadable(number):
    """An unreadable reply is requested again, which would give the agent a second draw."""
    assert loads(b'{"odd": %b, "n": [7, 0.5]}' % number.encode()) == {"odd": None, "n": [7, 0.5]}
