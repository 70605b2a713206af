"""Whole trials in which a provider's reply is odd: whose fault it is, and what the result says."""

import json
from contextlib import aclosing
from functools import partial
from pathlib import Path

import pytest

from tests.support.providers import APIS, Raw, Say, error, serve
from tests.support.providers.talking import HELLO, LOOKUP, ask, connect, in_order
from twentyfold.campaign.results.tallies import ReplyTally
from twentyfold.error_policy import POLICY, Handling
from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm.client import parse_raw
from twentyfold.records.costs import UsageLine
from twentyfold.records.messages import Message
from twentyfold.records.trial import Trial
from twentyfold.suite import SuiteSettings
from twentyfold.tasks import native
from twentyfold.trial.episode import Conditions
from twentyfold.trial.loop import ChatAgent, run_trial
from twentyfold.trial.replay import divergence, replay
from twentyfold.trial.users import DEFAULT_PROMPT, ModelUser

pytestmark = pytest.mark.anyio
BYE, ASKS = Say("Bye. <DONE>"), Say("What is your email address?")
OVERFLOW = error("chat", 400, "This model's maximum context length is 8192 tokens.")


@pytest.fixture(scope="module")
async def suite():
    async with aclosing(native.load(SuiteSettings(tasks=["delayed_parcel"]), Path.cwd())) as suite:
        yield suite


def ended(reason, content=None, native=None, **fields):
    choice = {"message": {"content": content, **fields}, "finish_reason": reason}
    usage = {"prompt_tokens": 9, "completion_tokens": 2}
    return Raw(200, {"choices": [choice | {"native_finish_reason": native}], "usage": usage})


async def played(suite, agent, user=(), api="chat", **settings):
    """The trial, and what the agent's and the user's models were sent."""
    scripts = {"agent": in_order(*agent), "user": in_order(*user or [Say("Hello.")])}
    (task,) = suite.tasks
    with serve(lambda seen: scripts[seen.body["model"]](seen), sdk_types=False) as server:
        async with (
            connect(server.settings(api, model="agent", **settings)) as chat,
            connect(server.settings(model="user"), "user") as customer,
        ):
            conditions = Conditions(ModelUser(customer, DEFAULT_PROMPT))
            baseline, trial = await suite.prepare(task), Trial(task=task.id, repeat=0)
            await run_trial(suite, task, baseline, ChatAgent(chat), conditions, trial)
    sent = {who: [s.body for s in server.requests if s.body["model"] == who] for who in scripts}
    return trial, sent


def warnings(trial):
    return ReplyTally([UsageLine(task=trial.task, repeat=0, requests=trial.requests)]).warnings()


@pytest.mark.parametrize("reason", ["abort", "error", "insufficient_system_resource"])
async def test_a_reply_that_broke_off_is_asked_for_again(suite, reason):
    trial, _ = await played(suite, [ended(reason, "Let me look"), BYE])
    assert [message.text for message in trial.messages[1:]] == [BYE.text]
    assert (trial.requests[0].trouble, trial.requests[0].usage.input) == ("model_outage", 9)


STOPPED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", ended("content_filter")),
        ("chat", ended("content_filter: RECITATION", "Half a")),
        ("chat", ended("stop", native="SAFETY")),
        ("responses", Raw(200, {"output": [], **STOPPED})),
        ("anthropic", Raw(200, {"content": [], "stop_reason": "refusal"})),
    ],
)
async def test_a_filtered_reply_is_the_providers_trouble(suite, api, reply):
    trial, sent = await played(suite, [reply, BYE], api=api)
    assert (trial.end, trial.error.kind) == ("error", ErrorKind.FILTERED_REPLY)
    assert (len(trial.messages), len(sent["agent"])) == (1, 1)


@pytest.mark.parametrize(
    "reply",
    [
        ended("function_call_filter: MALFORMED_FUNCTION_CALL"),
        ended("error", native="MALFORMED_FUNCTION_CALL"),
        error("chat", 500, "error parsing tool call: raw='{'"),
    ],
)
async def test_a_call_that_the_server_could_not_read_is_the_agents_turn(suite, reply):
    trial, _ = await played(suite, [reply, BYE])
    assert [request.role for request in trial.requests] == ["agent", "user", "agent"]
    assert warnings(trial) == [
        "1 of the agent's replies held a call that the server could not read."
    ]


@pytest.mark.parametrize(
    "flawed",
    [
        ended("length", reasoning_content="They ask for my address, so I should"),
        ended("length", "They ask for my address, and my brief says"),
        ended("stop", " "),
        ended("content_filter"),
        error("chat", 400, "Filtered", "content_filter"),
    ],
)
async def test_the_user_is_asked_again_and_then_counts_as_broken(suite, flawed):
    trial, _ = await played(suite, [ASKS, BYE], [flawed, Say("It's ines@example.com.")])
    assert (trial.messages[2].text, trial.end) == ("It's ines@example.com.", "done")
    trial, sent = await played(suite, [ASKS, BYE], [flawed])
    assert (trial.error.kind, len(sent["user"])) == (ErrorKind.BROKEN_USER, 3)
    assert "asked 3 times" in trial.error.message


@pytest.mark.parametrize("api", APIS)
async def test_replies_with_only_reasoning_are_counted_and_reported(suite, api):
    trial, _ = await played(suite, [Say(), Say(), BYE], api=api)
    assert trial.end == "done"
    assert warnings(trial) == ["2 of the agent's replies held only reasoning."]
    assert trial.notes == ["A reply of the agent held only reasoning."]


async def test_an_unknown_finish_reason_is_noted(suite):
    trial, _ = await played(suite, [ended("napping", BYE.text)])
    assert trial.end == "done"
    assert "unknown finish reason `napping`" in warnings(trial)[0]


async def test_reasoning_before_a_closing_tag_reaches_no_other_role(suite):
    asks = Say("AGENT-ASIDE: who is this?\n</think>\n\nWhat is your name?")
    answers = Say("USER-ASIDE: my brief says more.\n</think>\n\nTom Okafor.")
    trial, sent = await played(suite, [asks, Say("AGENT-ASIDE</think>Bye. <DONE>")], [answers])
    assert [m.text for m in trial.messages[1:]] == ["What is your name?", "Tom Okafor.", BYE.text]
    assert "AGENT-ASIDE" not in json.dumps(sent["user"])
    assert "USER-ASIDE" not in json.dumps(sent["agent"])
    assert sent["agent"][1]["messages"][2]["content"] == asks.text
    (task,) = suite.tasks
    baseline = await suite.prepare(task)
    again = await replay(
        suite,
        task,
        baseline,
        Conditions(None),
        trial,
        parse=partial(parse_raw, "chat"),
        follow_ids=False,
    )
    assert divergence(trial, again, baseline.state) is None


@pytest.mark.parametrize(
    "said",
    [
        "[THINK]aside[/THINK]Done.",
        "◁think▷aside◁/think▷Done.",
        "<think>aside</think><think>again</think> Done.",
        "Done.<think>cut off",
        "<|channel|>analysis<|message|>aside<|end|><|channel|>final<|message|>Done.",
    ],
)
async def test_other_marks_of_reasoning_are_known_too(said):
    with serve(in_order(Say(said)), sdk_types=False) as server:
        assert (await ask(server.settings()))[0].text == "Done."


def test_a_reply_stored_by_the_first_release_is_read_as_it_was_then():
    raw = {"message": {"content": "aside</think>Done."}, "finish_reason": "abort"}
    assert parse_raw("chat", raw).text == "aside</think>Done."


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "gpt-5.4", "reasoning_effort": "low"}, "Use /v1/responses"),
        ({"reasoning_effort": "xhigh"}, "does not support effort level 'xhigh'"),
    ],
)
async def test_any_refusal_of_the_first_request_stops_the_model(settings, words):
    refusal = error("chat", 400, "This model does not support effort level 'xhigh'.")
    with serve(in_order(refusal), sdk_types=False) as server:
        async with connect(server.settings(**settings)) as chat:
            for _ in range(3):
                with pytest.raises(TrialError, match=words) as caught:
                    await chat.reply(HELLO, [LOOKUP], [])
    assert (caught.value.kind, len(server.requests)) == (ErrorKind.WRONG_SETTING, 1)


@pytest.mark.parametrize(
    ("words", "scripted", "kind"),
    [
        ("No", False, ErrorKind.REQUEST_REFUSED),
        ("messages.1: no temperature here", False, ErrorKind.REQUEST_REFUSED),
        ("No such temperature", False, ErrorKind.WRONG_SETTING),
        ("No", True, ErrorKind.WRONG_SETTING),
    ],
)
async def test_a_refusal_after_the_agents_own_words_must_name_a_setting(words, scripted, kind):
    said = Message(role="assistant", text="Hi", direct=scripted)
    refuses = in_order(error("chat", 400, words))
    with serve(refuses, sdk_types=False) as server, pytest.raises(TrialError) as caught:
        await ask(server.settings(temperature=1), [*HELLO, said, Message(role="user", text="And?")])
    assert caught.value.kind is kind


async def test_an_overflow_before_the_agent_has_spoken_is_a_wrong_setting(suite):
    trial, _ = await played(suite, [OVERFLOW], max_output_tokens=8192)
    assert (trial.end, trial.error.kind) == ("error", ErrorKind.WRONG_SETTING)
    assert "max_output_tokens" in trial.error.message


async def test_so_is_a_later_one_when_the_output_limit_takes_most_of_the_window(suite):
    full = error("chat", 400, "Maximum context length is 8192. You asked for 1500, and 7000 more.")
    trial, _ = await played(suite, [ASKS, full], max_output_tokens=7000)
    assert trial.error.kind is ErrorKind.WRONG_SETTING


@pytest.mark.parametrize(
    ("kind", "reply", "rule", "before", "after"),
    [
        (ErrorKind.CONTEXT_OVERFLOW, OVERFLOW, Handling(), "context_overflow", "error"),
        (
            ErrorKind.CONTEXT_OVERFLOW,
            ended("model_length"),
            Handling(),
            "context_overflow",
            "error",
        ),
        (ErrorKind.EMPTY_REPLY, Say(), Handling(), "done", "error"),
        (ErrorKind.FILTERED_REPLY, ended("safety"), Handling(goes_on=True), "error", "done"),
    ],
)
async def test_the_policy_decides_what_is_graded_and_what_goes_on(
    suite, monkeypatch, kind, reply, rule, before, after
):
    assert (await played(suite, [ASKS, reply, BYE]))[0].end == before
    monkeypatch.setitem(POLICY, kind, rule)
    assert (await played(suite, [ASKS, reply, BYE]))[0].end == after
