import asyncio
import json
import os
import random
import signal
from datetime import UTC, datetime

import psutil
import pytest

from tests.support.cli import processes_in, wait_until
from tests.support.thinkingbox import MADE, checkout, edit, loaded
from twentyfold.errors import ErrorKind, TrialError

pytestmark = pytest.mark.anyio


@pytest.fixture
def root(tmp_path):
    return checkout(tmp_path)


async def ask(session, tool, **arguments):
    return json.loads((await session.call(tool, arguments)).text)


@pytest.mark.parametrize(
    ("keeps", "inits"), [("memory", 1), ("file", 2), ("thread", 2), ("main", 2)]
)
async def test_no_trial_sees_anothers_rows_wherever_the_server_keeps_them(
    root, tmp_path, monkeypatch, keeps, inits
):
    monkeypatch.setenv("KIOSK_KEEPS", keeps)
    monkeypatch.setenv("KIOSK_FOLDER", str(tmp_path))
    async with loaded(root, tasks=["late_pickup"]) as suite:
        (task,) = suite.tasks
        async with suite.open(task) as one, suite.open(task) as other:
            await ask(one, "set_status", locker="L1", status="blocked")
            seen = [(await ask(s, "look"))["lockers"][0]["status"] for s in (one, other)]
            pids, collections = zip(
                *[await ask(s, "misbehave", how="pid") for s in (one, other)], strict=True
            )
    assert seen == ["blocked", "taken"]
    assert (len(set(pids)), len(set(collections))) == (2, inits)
    wait_until(lambda: not processes_in(root), 10)


async def test_tools_see_the_suites_clock_or_the_one_a_session_asks_for(root):
    other = datetime(2031, 1, 2, tzinfo=UTC)
    async with loaded(root, tasks=["late_pickup"]) as suite:
        async with suite.open(suite.tasks[0]) as session:
            made = datetime.fromisoformat(MADE).timestamp()
            assert (await ask(session, "look"))["times"] == [MADE, "2024-05-06", made]
            assert (await session.call("__reserved__geteffects", {})).is_error
        async with suite.open(suite.tasks[0], clock=other) as session:
            assert (await ask(session, "look"))["times"][1] == "2031-01-02"


async def test_a_crash_or_a_hang_is_operational_and_spoils_no_other_trial(root):
    async with loaded(root, tasks=["late_pickup"], tool_timeout=15) as suite:
        (task,) = suite.tasks

        async def trouble(how):
            with pytest.raises(TrialError) as caught:
                async with suite.open(task) as session:
                    await session.call("misbehave", {"how": how})
            return caught.value.kind

        assert (
            await asyncio.gather(trouble("crash"), trouble("hang")) == [ErrorKind.TOOL_SERVER] * 2
        )
        async with suite.open(task) as session:
            pid, _ = await ask(session, "misbehave", how="pid")
            parent = psutil.Process(pid).parent()
            assert [child.pid for child in parent.children()] == [pid]
        os.kill(parent.pid, signal.SIGKILL)
        wait_until(lambda: parent.status() == psutil.STATUS_ZOMBIE, 10)
        async with suite.open(task) as session:
            assert (await ask(session, "look"))["lockers"]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("servers/kiosk/server.py", "import copy", "import not_here", "No module named 'not_here'"),
        (
            "dataset/scenario/station.yaml",
            "lockers:",
            "shelves:",
            "__reserved__init: Unknown table",
        ),
    ],
)
async def test_a_server_that_cannot_start_names_the_cause(root, file, old, new, cause):
    edit(root / file, old, new)
    async with loaded(root, tasks=["late_pickup"]) as suite:
        with pytest.raises(TrialError, match=cause):
            await suite.prepare(suite.tasks[0])


async def test_a_servers_own_seed_holds_in_every_fork(root):
    server = root / "servers/kiosk/server.py"
    edit(server, "held = {}", "held = {}\nimport random\nrandom.seed(7)")
    edit(server, "time.time()]", "random.random()]")
    async with loaded(root, tasks=["late_pickup"]) as suite, suite.open(suite.tasks[0]) as session:
        assert (await ask(session, "look"))["times"][2] == random.Random(7).random()
