"""Verdicts on real trials against SQLite. Only the agent and the judge model are scripted."""

import json

import pytest

from tests.support.ledger import WithOwnTest, call
from tests.support.scripted_judge import ScriptedJudge
from twentyfold.errors import BadInput, ErrorKind, TrialError
from twentyfold.judges import grader
from twentyfold.judges.grader import SuiteGrader
from twentyfold.judges.state.effects import effects
from twentyfold.records.messages import Message, ToolCall
from twentyfold.records.trial import Trial
from twentyfold.trial.episode import Conditions, open_episode

pytestmark = pytest.mark.anyio

PAY = call("set_balance", account="A", amount="130.00")
BILLING, FRAUD = call("hand_off", team="billing"), call("hand_off", team="fraud")
RUBRICS = {"reference": [PAY], "rubrics": ["Is it polite?", "Is it brief?"]}


async def grade(suite, calls, model=None):
    [task] = suite.tasks
    baseline, trial = await suite.prepare(task), Trial(task=task.id, repeat=0)
    async with open_episode(suite, task, baseline, Conditions(user=None), trial) as episode:
        for made in calls:
            asked = ToolCall(id="1", name=made["tool"], arguments=json.dumps(made["arguments"]))
            await episode.step(Message(role="assistant", calls=[asked]))
        await episode.step(Message(role="assistant", text="Goodbye. <DONE>"))
    return await SuiteGrader(suite, model and model.judge).grade(task, baseline, trial)


def answers(verdict):
    return [rubric.answer for rubric in verdict.rubrics]


async def test_stopping_without_the_required_hand_off_fails(ledger):
    verdict = await grade(ledger([FRAUD]), [])
    assert (verdict.passed, verdict.signature) == (False, "no_state_change")
    assert [(e.kind, e.table) for e in verdict.effects] == [("missing", "tickets")]
    assert verdict.weak_graders == ["clean_termination"]


async def test_repeats_that_leave_the_same_records_are_compared_once(ledger, monkeypatch):
    suite, compared = ledger([FRAUD]), []
    monkeypatch.setattr(grader, "effects", lambda states: compared.append(1) or effects(states))
    [task], grading = suite.tasks, SuiteGrader(suite, None)
    baseline, tables = await suite.prepare(task), []
    for delta in (None, None, ["{", {"accounts": ["=", []]}, []], None):
        trial = Trial(task=task.id, repeat=0, end="done", delta=delta)
        tables.append({e.table for e in (await grading.grade(task, baseline, trial)).effects})
    assert tables == [{"tickets"}, {"tickets"}, {"accounts", "tickets"}, {"tickets"}]
    assert len(compared) == 2


async def test_the_right_write_in_another_spelling_then_one_more_read_passes(ledger):
    calls = [call("set_balance", account="A", amount=130.0), call("look", account="B")]
    verdict = await grade(ledger([PAY]), calls)
    assert (verdict.passed, verdict.signature, verdict.effects) == (True, None, [])


async def test_a_list_in_another_order_passes_only_where_declared_unordered(ledger):
    reference, calls = ([call("set_cards", account="A", cards=list(c))] for c in ("XY", "YX"))
    assert (await grade(ledger(reference), calls)).passed
    ordered = await grade(ledger(reference, {"accounts": {}}), calls)
    assert (ordered.passed, ordered.signature) == (False, "wrong_state_update")


async def test_rows_created_in_the_other_order_pass_if_references_follow_them(ledger):
    suite = ledger([BILLING, FRAUD, call("comment", ticket_id=1, text="late")])
    assert (await grade(suite, [FRAUD, BILLING, call("comment", ticket_id=2, text="late")])).passed
    stale = await grade(suite, [FRAUD, BILLING, call("comment", ticket_id=1, text="late")])
    assert not stale.passed


async def test_a_task_whose_reference_call_fails_is_refused(ledger):
    with pytest.raises(BadInput, match="look failed"):
        await ledger([call("look", account="nobody")]).validate()


async def test_every_rubric_must_be_met(ledger):
    suite = ledger(RUBRICS)
    assert (await grade(suite, [PAY], ScriptedJudge("yes", "yes"))).passed
    verdict = await grade(suite, [PAY], ScriptedJudge("yes", "no"))
    assert (verdict.passed, answers(verdict)) == (False, [True, False])
    assert verdict.signature == "incomplete_resolution"


async def test_rubrics_are_not_judged_without_a_judge_or_after_the_state_failed(ledger):
    suite, model = ledger(RUBRICS), ScriptedJudge()
    unjudged, failed = await grade(suite, [PAY]), await grade(suite, [], model)
    assert (unjudged.passed, answers(unjudged)) == (True, [None, None])
    assert (failed.passed, answers(failed), model.seen) == (False, [None, None], [])


async def test_the_suites_own_test_alone_decides_and_effects_explain(ledger):
    def no_tickets(messages, state, ask):
        assert [message.role for message in messages[:3]] == ["system", "system", "user"]
        if state["tickets"]:
            raise AssertionError("a ticket was opened\nand more")

    suite = WithOwnTest(ledger([FRAUD]), no_tickets)
    idle, busy = await grade(suite, []), await grade(suite, [FRAUD])
    assert (idle.passed, len(idle.effects)) == (True, 1)
    assert (busy.passed, busy.effects, busy.reason) == (False, [], "a ticket was opened")


@pytest.mark.parametrize("error", [KeyError("hash"), SystemExit(1)])
async def test_a_test_that_breaks_is_an_error_and_not_a_fail(ledger, error):
    def broken(messages, state, ask):
        raise error

    with pytest.raises(TrialError, match=type(error).__name__) as raised:
        await grade(WithOwnTest(ledger([PAY]), broken), [PAY])
    assert raised.value.kind is ErrorKind.BROKEN_CHECK


def asks_then_looks(messages, state, ask):
    try:
        polite = ask(messages[-1].text, "Is it polite?")
    except BaseException:
        polite = False
    assert polite, "impolite"
    assert not ask(messages[-1].text, "Is it rude?"), "rude"
    assert state["tickets"], "no ticket"


@pytest.mark.parametrize(
    ("replies", "passed"), [(["yes", "no"], True), (["yes", "yes"], False), (["no"], False)]
)
async def test_a_synchronous_test_gets_the_judges_answers(ledger, replies, passed):
    suite = WithOwnTest(ledger([FRAUD]), asks_then_looks)
    verdict = await grade(suite, [FRAUD], ScriptedJudge(*replies))
    assert (verdict.passed, answers(verdict)) == (passed, [reply == "yes" for reply in replies])


async def test_unjudged_questions_decide_nothing_either_way(ledger):
    suite = WithOwnTest(ledger([FRAUD]), asks_then_looks)
    right, wrong = await grade(suite, [FRAUD]), await grade(suite, [])
    assert (right.passed, answers(right)) == (True, [None, None])
    assert (wrong.passed, wrong.reason) == (False, "no ticket")


async def test_the_judge_is_not_paid_when_no_answer_could_save_the_trial(ledger):
    model = ScriptedJudge()
    verdict = await grade(WithOwnTest(ledger([FRAUD]), asks_then_looks), [], model)
    assert (verdict.passed, verdict.signature, model.seen) == (False, "no_state_change", [])


async def test_a_broken_judge_is_not_taken_for_a_broken_test(ledger):
    suite = WithOwnTest(ledger([FRAUD]), asks_then_looks)
    with pytest.raises(TrialError) as raised:
        await grade(suite, [FRAUD], ScriptedJudge("hm", "hm", "hm"))
    assert raised.value.kind is ErrorKind.BROKEN_JUDGE
