import asyncio
import json

import pytest
from mcp import Client, MCPError

from tests.support.providers import Say, error, serve
from tests.support.serving import CUTTER, DRILL, FINISH, RENEW, player, say, server, workspace
from twentyfold.serve import readiness

pytestmark = pytest.mark.anyio


async def test_an_episode_runs_from_its_briefing_to_a_reward(tmp_path):
    async with server(workspace(tmp_path)) as served, player(served.url) as agent:
        start = (await agent.reset("renew_drill"))["observation"]
        assert start["task"].startswith("Hello, could I keep the drill")
        assert start["bot_instructions"] == (tmp_path / "library/policy.md").read_text().strip()
        assert {t["name"] for t in start["tools"]} == {"find_member", "renew_loan", "hand_off"}
        asked = await agent.step(say("What is your email?"))
        assert asked["observation"]["user_message"] == "It's ines@example.com."
        renewed = await agent.step(RENEW)
        assert "2026-03-19" in renewed["observation"]["tool_result"]
        assert (renewed["reward"], renewed["done"]) == (None, False)
        last = await agent.step(say("Renewed. <DONE>"))
        assert (last["reward"], last["done"]) == (1, True)
        assert (await agent.step(RENEW))["reward"] == 1
        state = await agent.send({"type": "state"})
        assert (state["status"], state["step_count"]) == ("done", 3)
        assert (await agent.play(DRILL, FINISH))["reward"] == 0
        assert (await agent.play(DRILL, RENEW, RENEW, FINISH))["reward"] == 0


async def test_parallel_calls_are_one_step_and_the_step_limit_grades(tmp_path):
    calls = [
        {"name": "renew_loan", "arguments": '{"loan_id": "L-1"}', "call_id": "a"},
        {"name": "renew_loan", "arguments": {"loan_id": "L-2"}, "parse_error": "cut off"},
        {"name": "nothing"},
    ]
    batch = {"type": "call_tool", "parallel_tool_calls": calls}
    async with server(workspace(tmp_path, step_limit=1)) as served, player(served.url) as agent:
        last = await agent.play(DRILL, batch)
    errors = [result.get("tool_error") for result in last["observation"]["tool_results"]]
    assert errors == [None, "execution_error", "tool_not_found"]
    assert (last["reward"], last["observation"]["finish_reason"]) == (1, "step_limit")


async def test_bad_messages_are_refused_and_the_episode_goes_on(tmp_path):
    async with server(workspace(tmp_path)) as served, player(served.url) as agent:
        assert (await agent.step(RENEW))["code"] == "SESSION_ERROR"
        await agent.reset(DRILL)
        assert DRILL in (await agent.reset("library/renew_dril"))["message"]
        for message, code in [
            ("{", "INVALID_JSON"),
            ("[]", "VALIDATION_ERROR"),
            ({"type": "dance"}, "UNKNOWN_TYPE"),
            ({"type": "reset"}, "VALIDATION_ERROR"),
            ({"type": "step", "data": {"type": "call_tool"}}, "VALIDATION_ERROR"),
            ({"type": "step", "data": RENEW | {"usage": {"input": -1}}}, "VALIDATION_ERROR"),
        ]:
            assert (await agent.send(message))["code"] == code
        await agent.step(RENEW)
        assert (await agent.step(FINISH))["reward"] == 1


async def test_tasks_are_listed_as_openenv_lists_them(tmp_path):
    async with server(workspace(tmp_path)) as served:

        async def ask(route, **query):
            body = {"split": "test"} | query
            return (await served.http.post(f"/twentyfold/{route}", json=body)).json()

        assert (await served.http.get("/list_environments")).json() == ["twentyfold"]
        assert [task["task_id"] for task in (await ask("tasks"))["tasks"]] == [DRILL, CUTTER]
        assert await ask("num_tasks") == {"num_tasks": 2}
        assert (await ask("task_range", start=1))["tasks"] == [(await ask("task", index=1))["task"]]
        assert "0 to 1" in (await ask("task", index=2))["error"]
        assert set((await served.http.get("/schema")).json()) == {"action", "observation", "state"}


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_mcp_url_reaches_its_own_episode_and_no_other(tmp_path, mode):
    async with server(workspace(tmp_path)) as served, player(served.url) as other:
        mine = (await served.http.post("/episodes", json={"task_id": DRILL})).json()
        others_url = (await other.reset(DRILL))["metadata"]["mcp_url"]
        async with Client(mine["mcp_url"], mode=mode) as mcp:
            assert len((await mcp.list_tools()).tools) == 3
            assert (await mcp.call_tool("renew_loan", {"loan_id": "L-9"})).is_error
            assert not (await mcp.call_tool("renew_loan", {"loan_id": "L-1"})).is_error
            assert (await served.http.post(mine["finish_url"])).json()["reward"] == 1
            with pytest.raises(MCPError, match="has ended"):
                await mcp.call_tool("renew_loan", {"loan_id": "L-1"})
        assert (await other.step(FINISH))["reward"] == 0
        await other.reset(DRILL)
        assert (await served.http.post(others_url, json={})).status_code == 404


async def test_calls_that_arrive_together_run_one_at_a_time(tmp_path):
    async with server(workspace(tmp_path)) as served, player(served.url) as agent:
        async with Client((await agent.reset(DRILL))["metadata"]["mcp_url"]) as mcp:
            calls = [mcp.call_tool("renew_loan", {"loan_id": "L-1"}) for _ in range(10)]
            results = await asyncio.gather(*calls)
        assert sorted(json.loads(r.content[0].text)["renewals"] for r in results) == [*range(1, 11)]


async def test_ready_names_a_failing_endpoint_until_it_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(readiness, "LONGEST_WAIT", 0.05)
    monkeypatch.setattr(readiness, "FIRST_WAIT", 0.05)
    reply = [error("chat", 401, "no", "invalid_api_key")]

    async def ready_becomes(status):
        async with asyncio.timeout(60):
            while (answer := await served.http.get("/ready")).status_code != status:
                await asyncio.sleep(0.02)
        return answer.json()

    with serve(lambda seen: reply[0], sdk_types=False) as model:
        root = workspace(tmp_path, user=model.settings())
        async with server(root) as served, player(served.url) as agent:
            assert (await served.http.get("/health")).json() == {"status": "healthy"}
            assert "check of user failed" in (await agent.reset(DRILL))["message"]
            assert (await ready_becomes(503))["failed"] == ["user"]
            broken, reply[:] = [*reply], [Say("yes")]
            assert set((await ready_becomes(200))["checks"].values()) == {"passed"}
            reply[:] = broken
            last = await agent.play(DRILL, say("Who are you?"))
            assert (last["reward"], last["done"]) == (None, True)
            assert last["observation"]["system_error"]
            assert (await ready_becomes(503))["failed"] == ["user"]


@pytest.mark.parametrize(
    ("params", "failed"),
    [
        ({"suite": {"path": "nowhere"}}, "data"),
        ({"pins": {"bundle_hash": "0000000"}}, "configuration"),
        ({}, "judge"),
    ],
)
async def test_ready_names_what_is_set_up_wrongly(tmp_path, params, failed):
    with serve(sdk_types=False, key="the-right-key") as model:
        params = {"judge": model.settings()} if failed == "judge" else params
        async with server(workspace(tmp_path, **params)) as served:
            refused = await served.http.post("/episodes", json={"task_id": DRILL})
            ready = await served.http.get("/ready")
    assert (refused.status_code, ready.status_code, ready.json()["failed"]) == (503, 503, [failed])
    assert served.log[0].startswith(f"Not ready: {failed}: ")
