from decimal import Decimal

import pytest

from tests.support.providers import Raw, serve
from tests.support.providers.talking import ask, in_order
from twentyfold.messages import Usage

pytestmark = pytest.mark.anyio
REPLY = {"choices": [{"message": {"content": "Hi"}}], "output": [], "content": []}


async def logged(api, reply, **settings):
    with serve(in_order(Raw(200, REPLY | reply)), sdk_types=False) as server:
        _, (request,) = await ask(server.settings(api, **settings))
    return request


def chat_counts(prompt, completion, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, **more}


@pytest.mark.parametrize(
    ("api", "counts", "usage"),
    [
        pytest.param(
            "chat",
            chat_counts(9, 2, prompt_tokens_details=None, completion_tokens_details=None),
            Usage(input=9, output=2),
            id="null details",
        ),
        pytest.param(
            "chat",
            chat_counts(
                90, 2, prompt_cache_hit_tokens=64, prompt_tokens_details={"cached_tokens": 64}
            ),
            Usage(input=26, cache_read=64, output=2),
            id="DeepSeek's hits count once",
        ),
        pytest.param(
            "chat",
            chat_counts(35, 12, total_tokens=109),
            Usage(input=35, output=12, reasoning=62),
            id="reasoning only in the total",
        ),
        pytest.param(
            "chat",
            chat_counts(
                35, 12, total_tokens=109, completion_tokens_details={"reasoning_tokens": 62}
            ),
            Usage(input=35, output=12, reasoning=62),
            id="reasoning listed beside the completion",
        ),
        pytest.param(
            "responses",
            {
                "input_tokens": 4020,
                "output_tokens": 5,
                "input_tokens_details": {"cache_write_tokens": 4012},
            },
            Usage(input=8, cache_write=4012, output=5),
            id="writes inside the input",
        ),
        pytest.param(
            "anthropic",
            {
                "input_tokens": 3,
                "output_tokens": 550,
                "cache_read_input_tokens": None,
                "cache_creation_input_tokens": 12304,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": 12000,
                    "ephemeral_1h_input_tokens": 304,
                },
            },
            Usage(input=3, cache_write=12000, cache_write_1h=304, output=550),
            id="writes outside the input",
        ),
    ],
)
async def test_usage_is_split_into_classes_that_do_not_overlap(api, counts, usage):
    assert (await logged(api, {"usage": counts})).usage == usage


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize(
    "counts", [None, {}, chat_counts(0, 0, input_tokens=0), chat_counts(5, None, input_tokens=5)]
)
async def test_missing_usage_is_unknown_and_not_zero(api, counts):
    request = await logged(api, {"usage": counts})
    assert (request.usage, request.trouble) == (None, None)


async def test_openrouter_says_who_answered_and_what_it_billed():
    counts = chat_counts(100, 2, cost=0.0021, prompt_tokens_details={"cache_write_tokens": 90})
    reply = {"model": "a/b-0925", "provider": "Fireworks", "usage": counts}
    request = await logged("chat", reply, extra_body={"cache_control": {"ttl": "1h"}})
    assert (request.model, request.provider) == ("a/b-0925", "Fireworks")
    assert request.billed_usd == Decimal("0.0021")
    assert request.usage == Usage(input=10, cache_write_1h=90, output=2)


async def test_the_bill_includes_what_went_on_the_users_own_provider_key():
    counts = chat_counts(1, 1, cost=0.1, is_byok=True, cost_details={"upstream_inference_cost": 2})
    assert (await logged("chat", {"usage": counts})).billed_usd == Decimal("2.1")
