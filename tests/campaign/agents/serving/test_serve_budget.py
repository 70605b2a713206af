import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.support.providers import Say, serve
from tests.support.serving import CUTTER, RENEW, player, say, server, workspace
from tests.support.spending import bill
from twentyfold.errors import BadInput

pytestmark = pytest.mark.anyio
ARGUMENTS = {"loan_id": "L-3", "team": "front_desk", "summary": "Call him."}
EPISODE = [say("Who?"), RENEW | {"tool_name": "hand_off", "arguments": ARGUMENTS}, say("No <DONE>")]
DOLLAR_A_REQUEST = {"input": 1000, "cache_read": 1000, "cache_write": 1000, "output": 1000}


@pytest.mark.parametrize("record", [None, "mine"])
async def test_no_episode_starts_once_the_budget_is_spent_even_after_a_restart(tmp_path, record):
    with serve(lambda seen: Say("Yes."), sdk_types=False) as model:
        role = model.settings(price=DOLLAR_A_REQUEST)
        workspace(tmp_path, user=role, judge=role, budget_usd=5.5)
        async with server(tmp_path, record=record) as served, player(served.url) as agent:
            assert (await agent.play(CUTTER, *EPISODE))["reward"] == 1
            assert "of the $5.50 that" in (await agent.reset(CUTTER))["message"]
        async with server(tmp_path, record=record) as again, player(again.url) as agent:
            assert "of the $5.50 that" in (await agent.reset(CUTTER))["message"]
    assert bill(tmp_path).total.payable_usd == len(model.requests) == 5


async def test_episodes_under_way_do_not_pass_the_budget_together(tmp_path):
    with serve(lambda seen: Say("Yes."), sdk_types=False) as model:
        workspace(tmp_path, user=model.settings(price=DOLLAR_A_REQUEST), budget_usd=3.5)
        async with server(tmp_path) as served, AsyncExitStack() as stack:
            agents = [await stack.enter_async_context(player(served.url)) for _ in range(5)]
            for agent in agents:
                await agent.reset(CUTTER)
            await asyncio.gather(*(agent.step(say("Who?")) for agent in agents))
    assert len(model.requests) == 3


async def test_a_budget_needs_the_rates_of_the_user(tmp_path):
    user = {"base_url": "http://127.0.0.1:9/v1", "model": "unlisted"}
    with pytest.raises(BadInput, match="user: budget_usd cannot be kept"):
        async with server(workspace(tmp_path, user=user, budget_usd=1)):
            pass
