from contextlib import aclosing

import psutil
import pytest

from tests.support.tau2 import workspace
from twentyfold.campaign.setup.params import load_params
from twentyfold.suite import Call
from twentyfold.tasks.formats import load_suite
from twentyfold.variants import copies
from twentyfold.variants.backend import Backend

pytestmark = pytest.mark.anyio

EXTEND = Call("extend", {"hire": "H1"})


async def test_one_copy_serves_a_trial_whatever_is_tried_on_it(tmp_path, monkeypatch):
    monkeypatch.setattr(copies, "CALLS_WORTH_KEEPING", 0)
    workspace(tmp_path)
    earlier = set(psutil.Process().children(recursive=True))
    async with aclosing(load_suite(load_params(tmp_path).suite, tmp_path)) as suite:
        task, opened, real = next(t for t in suite.tasks if t.id == "bikes/0"), [], suite.open
        monkeypatch.setattr(suite, "open", lambda *a, **k: opened.append(a) or real(*a, **k))
        async with suite.open(task) as session, aclosing(Backend(suite, task, session, [])) as own:
            for _ in range(3):
                tried = [await own.preview(EXTEND), await own.preview(EXTEND)]
                made = await own.made(EXTEND)
                assert made.wrote and tried == [made, made]
            started = set(psutil.Process().children(recursive=True)) - earlier
    assert len(opened) == 2
    tools = [process for process in started if process.is_running() and _is_bridge(process)]
    assert not psutil.wait_procs(tools, timeout=10)[1]


def _is_bridge(process):
    try:
        return any("tau2" in word for word in process.cmdline())
    except psutil.Error:
        return False
