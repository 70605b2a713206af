import pytest

from tests.support.providers import Raw, serve
from tests.support.providers.exchange import HANG
from tests.support.providers.faults import error
from tests.support.providers.talking import HELLO, ask, connect, in_order

pytestmark = pytest.mark.anyio
COUNTS = {"prompt_tokens": 9, "completion_tokens": 2, "input_tokens": 9, "output_tokens": 2}
REPLY = {
    "choices": [{"message": {"content": "Hi"}}],
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}],
    "content": [{"type": "text", "text": "Hi"}],
    "usage": COUNTS,
}


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("first", "asked", "served"),
    [
        (error("chat", 429, "Resource Unavailable"), ["flex", None, "flex"], [None, None, "flex"]),
        (error("chat", 498, "capacity_exceeded"), ["flex", None, "flex"], [None, None, "flex"]),
        (HANG, ["flex", None, "flex"], [None, None, "flex"]),
        (error("chat", 400, "Invalid service_tier argument"), ["flex", None, None], [None] * 3),
        (error("chat", 429, "Rate limit reached"), ["flex"] * 3, [None, "flex", "flex"]),
    ],
    ids=["busy", "no capacity", "timeout", "not offered", "rate limit"],
)
async def test_flex_falls_back_only_when_it_is_unavailable(api, first, asked, served):
    def decide(seen):
        tier = {"service_tier": seen.body.get("service_tier", "default")}
        return first if len(server.requests) == 1 else Raw(200, REPLY | tier)

    log, timeout = [], 1 if first is HANG else 60
    with serve(decide, sdk_types=False) as server:
        async with connect(server.settings(api, service_tier="flex", timeout=timeout)) as chat:
            for _ in range(2):
                assert (await chat.reply(HELLO, (), log)).text == "Hi"
    assert [seen.body.get("service_tier") for seen in server.requests] == asked
    assert [request.service_tier for request in log] == served


@pytest.mark.parametrize(
    ("api", "said", "tier"),
    [
        ("chat", {"service_tier": "priority"}, "priority"),
        ("chat", {"service_tier": {"odd": 1}}, None),
        ("anthropic", {"usage": COUNTS | {"service_tier": "standard"}}, None),
        ("anthropic", {"usage": COUNTS | {"service_tier": "standard", "speed": "fast"}}, "fast"),
    ],
)
async def test_the_tier_is_recorded_though_none_was_asked_for(api, said, tier):
    with serve(in_order(Raw(200, REPLY | said)), sdk_types=False) as server:
        _, (request,) = await ask(server.settings(api))
    assert request.service_tier == tier
    assert ("service_tier" in request.model_dump()) == bool(tier)


async def test_an_agents_bad_call_on_flex_is_not_drawn_again():
    bad = error("chat", 400, "tool_use_failed: book(seat='flex', capacity=")
    with serve(in_order(bad, Raw(200, REPLY)), sdk_types=False) as server:
        said, log = await ask(server.settings(service_tier="flex"))
    assert (said.text, len(log)) == ("", 1)
