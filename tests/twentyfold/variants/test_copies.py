from contextlib import aclosing

import pytest

from tests.support import native
from tests.support.lockers import CHARGE, FREE, LOOK, lockers, play, script, variant
from twentyfold.suite import Call
from twentyfold.variants import copies, study
from twentyfold.variants.backend import Backend

pytestmark = pytest.mark.anyio

BLOCK = "set_status", {"locker": "L1", "status": "blocked"}
COUNT = """
        from decimal import Decimal
        {start}

        @tool
        def count(ctx: Context):
            "Count up."
            global total
            {step}
"""


class EveryThirdNo:
    def __init__(self):
        self.heard = []

    async def answer(self, task, messages, log):
        self.heard.append([message.text for message in messages])
        return "Yes." if len(self.heard) % 3 else "No."


def count_opened(suite, monkeypatch):
    opened, real = [], suite.open
    monkeypatch.setattr(suite, "open", lambda *a, **k: opened.append(a) or real(*a, **k))
    return opened


@pytest.fixture
def all_kept(monkeypatch):
    monkeypatch.setattr(copies, "CALLS_WORTH_KEEPING", 0)
    monkeypatch.setattr(study, "_MOST_KEPT", 0)  # So that a replay decides anew.


async def test_calls_that_are_tried_and_then_made_share_one_copy(suite, all_kept, monkeypatch):
    task, opened = suite.tasks[0], count_opened(suite, monkeypatch)
    async with suite.open(task) as session, aclosing(Backend(suite, task, session, [])) as own:
        for step in [LOOK, CHARGE] * 3:
            assert (await own.preview(Call(*step))).result == await own.call(*step)
    assert len(opened) == 2


@pytest.mark.slow
async def test_a_kept_copy_decides_as_fresh_ones_do(suite, all_kept, monkeypatch):
    steps = [LOOK, CHARGE, FREE, CHARGE, BLOCK] * 2
    faults = {"kinds": ["false_success", "late_commit", "duplicate", "stale_read"], "rate": 0.4}
    seen = []
    for worth_keeping in (0, 1000):
        monkeypatch.setattr(copies, "CALLS_WORTH_KEEPING", worth_keeping)
        user = EveryThirdNo()
        left = await play(suite, script(*steps), variant(faults, ["approve", "retry"], user))
        seen.append((left.trial, user.heard))
    assert seen[0] == seen[1]
    assert left.faults and not all(a.approved for a in left.trial.interventions.approvals)


async def test_a_copy_of_a_database_is_taken_back_after_a_refusal_or_an_undoing(
    tmp_path, all_kept, monkeypatch
):
    async with native.loaded(lockers(tmp_path)) as suite:
        made, real = [], copies.Copy._call
        monkeypatch.setattr(copies.Copy, "_call", lambda *a: made.append(a) or real(*a))
        steps = [CHARGE, FREE, BLOCK] * 6
        await play(suite, script(*steps), variant(remedies=["approve"], user=EveryThirdNo()))
        # Each is tried, undone and followed at most once, in the trial and in its replay.
        assert len(steps) < len(made) <= len(steps) * 3 * 2


@pytest.mark.parametrize(
    ("start", "step"),
    [
        ("total = Decimal(0)", "total += 1; return total"),
        ("total = {}", "total.setdefault('all', []).append(1); return len(total['all'])"),
        ("total = __import__('itertools').count(1)", "return next(total)"),
        (
            "",
            "ctx.db.execute(text('CREATE TEMP TABLE IF NOT EXISTS t (n)')); "
            "return ctx.db.execute(text('INSERT INTO t VALUES (1)')).lastrowid",
        ),
    ],
)
async def test_a_call_that_was_only_tried_leaves_nothing_beside_the_records(
    tmp_path, all_kept, start, step
):
    async with native.loaded(lockers(tmp_path, COUNT.format(start=start, step=step))) as suite:
        task = suite.tasks[0]
        async with suite.open(task) as session, aclosing(Backend(suite, task, session, [])) as own:
            for expected in "123":
                tried = [(await own.preview(Call("count", {}))).result.text for _ in range(2)]
                assert tried == [expected, expected]
                await own.call("count", {})
