"""The rule that failed is the first thing shown of a trial."""

import pytest

from tests.support.native import loaded
from tests.support.shop import FIND, SHOP, trial_of
from twentyfold.judges.grader import SuiteGrader
from twentyfold.report.terminal import print_trial

pytestmark = pytest.mark.anyio


async def test_the_terminal_gets_the_rule_that_failed(capsys):
    change = "change_email", {"customer_id": 1, "email": "odile@example.org"}
    async with loaded(SHOP, tasks=["new_email"]) as suite:
        baseline, trial = await trial_of(suite, FIND, change)
        verdict = await SuiteGrader(suite, None).grade(suite.tasks[0], baseline, trial)
    print_trial(baseline, trial, verdict)
    second_line = capsys.readouterr().out.splitlines()[1]
    assert second_line.startswith("Rule failed calls.before verify_identity, change_email")
