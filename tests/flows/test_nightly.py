"""Whole nights, on a real Prefect server. The agent is scripted, or a loopback endpoint."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from tests.support.publishing import git, make_workspace, set_params, set_remote
from twentyfold.campaign.comparing.comparison import compare
from twentyfold.campaign.nightly import night as night_module
from twentyfold.campaign.nightly import state as nightly_state
from twentyfold.campaign.publishing.publish import publish
from twentyfold.campaign.publishing.published import tags
from twentyfold.campaign.publishing.storage import dvc_repo
from twentyfold.cli.app import app
from twentyfold.errors import BadInput, TwentyfoldError
from twentyfold.flows.schedule import run_once

TWENTYFOLD = Path(sys.executable).with_name("twentyfold")
GOODBYE = {
    "choices": [{"message": {"role": "assistant", "content": "<DONE>"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 1_000_000, "completion_tokens": 0},
}


class Handler(BaseHTTPRequestHandler):
    """A webhook at /hook, and a model that says goodbye for a million tokens."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        hook = self.path == "/hook"
        (self.server.posts if hook else self.server.requests).append(body)
        down = not hook and len(self.server.requests) <= self.server.failures
        self.send_response(503 if down else 200)
        self.end_headers()
        self.wfile.write(json.dumps({} if down else GOODBYE).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.requests, server.failures = [], [], 0
        url = f"http://127.0.0.1:{server.server_port}"
        server.nightly = {"webhook": f"{url}/hook", "rerun_wait": 0, "reruns": 1}
        model = {"base_url": url, "model": "m", "price": {"input": 1, "output": 1}}
        server.models = {"m": model | {"retry": {"max_attempts": 1}}}
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_regression_fails_the_night_and_reaches_everyone(
    tmp_path, server, prefect_api, monkeypatch
):
    root = make_workspace(tmp_path, nightly=server.nightly)
    (tmp_path / "store").write_text("the remote is down")
    first = run_once(root)
    assert (first.status, first.tag) == ("failed", f"result/{first.campaign}")
    assert re.fullmatch(r"nightly-\d{4}-\d\d-\d\d", first.campaign)
    assert "Could not push" in server.posts.pop()["text"]

    (tmp_path / "store").unlink()
    set_params(root, nightly=server.nightly, models={"m": {"scripted": "idle"}})
    monkeypatch.chdir(root)
    shown = CliRunner().invoke(app, ["nightly", "--once", "--json"])
    second = json.loads(shown.stdout)
    assert (shown.exit_code, second["status"], second["problems"]) == (1, "regression", [])
    assert "agent.scripted" in second["checks"][0]["changed_pins"]
    [post] = server.posts
    assert post["tag"] == second["tag"] and "fell from 100.0% to 0.0%" in post["text"]
    artifact = httpx.get(f"{prefect_api}/artifacts/twentyfold-nightly/latest").json()
    assert "regression in m" in artifact["data"]
    run = httpx.get(f"{prefect_api}/flow_runs/{artifact['flow_run_id']}").json()
    assert run["state_type"] == "FAILED"

    # The second night pushed the first one's data too.
    git(tmp_path, "clone", "--quiet", "work", "clone")
    set_remote(tmp_path / "clone", "../../store")
    assert compare(tmp_path / "clone", first.tag, second["tag"]).pairs[0].regressed
    with dvc_repo(root) as repo:
        changes = repo.metrics.diff(first.tag, second["tag"])["diff"]["results/metrics.json"]
    assert changes["models.m.pass_at_1"]["diff"] == -1


def test_errors_are_rerun_and_those_that_remain_are_an_outage(tmp_path, server, prefect_api):
    settings = {"models": server.models, "nightly": server.nightly, "repeats": 2}
    root = make_workspace(tmp_path, **settings)
    server.failures = 3
    night = run_once(root)
    assert (night.status, night.exit_status, night.models["m"].errors) == ("outage", 3, 1)
    assert len(server.requests) == 4
    assert [post["status"] for post in server.posts] == ["outage"]
    set_params(root, campaign=night.campaign, **settings)
    with pytest.raises(TwentyfoldError, match="is incomplete"):
        publish(root)
    assert publish(root, incomplete=True).already_published


def test_an_interrupted_night_resumes_and_the_month_has_one_budget(
    tmp_path, server, prefect_api, monkeypatch
):
    settings = {"models": server.models, "nightly": server.nightly | {"monthly_budget_usd": 3}}
    root = make_workspace(tmp_path, repeats=2, **settings)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(nightly_state, "_now", lambda _: datetime(2026, 3, 1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(night_module, "check_night", interrupt)
        run_once(root)
    monkeypatch.setattr(nightly_state, "_now", lambda _: datetime(2026, 3, 2))
    resumed = run_once(root)
    assert (resumed.status, resumed.spent_usd, len(server.requests)) == ("ok", 2, 2)
    assert (resumed.campaign, server.posts) == ("nightly-2026-03-01", [])
    capped = run_once(root)
    assert (capped.status, capped.spent_usd, capped.models["m"].not_run) == ("budget", 1, 1)

    git(tmp_path, "clone", "--quiet", "work", "clone")
    unpaid = run_once(tmp_path / "clone")
    assert (unpaid.status, unpaid.tag, len(server.requests)) == ("budget", None, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"timezone": "Mars/Olympus"}, r"params.yaml:\d+: nightly.timezone: .* no time zone"),
        ({"cron": "at two"}, "nightly.cron"),
        ({"webhook": "hooks"}, "nightly.webhook"),
        ({"webhook_env": "TWENTYFOLD_TEST_UNSET"}, "TWENTYFOLD_TEST_UNSET is not set"),
        ({"baseline": "result/nope"}, "result/nope: no published result"),
    ],
)
def test_bad_settings_are_refused_before_anything_runs(tmp_path, settings, message):
    set_params(tmp_path, nightly=settings)
    with pytest.raises(BadInput, match=message):
        run_once(tmp_path)
    assert not (tmp_path / "results").exists()


def test_the_schedule_fires_by_itself_beside_the_users_own_modules(tmp_path):
    root = make_workspace(tmp_path, repeats=1, nightly={"cron": "* * * * * */30"})
    for name in ("tasks.py", "flows.py", "pickle.py"):
        (root / name).write_text("raise SystemExit('the workspace shadowed a package')")
    env = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    log = tmp_path / "log"
    with log.open("w") as out:
        serving = subprocess.Popen(
            [TWENTYFOLD, "nightly"], cwd=root, env=env, stdout=out, stderr=out
        )
    try:
        deadline = time.monotonic() + 600
        while "Published as" not in log.read_text():
            assert serving.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        api = re.search(r"http://\S+", log.read_text())[0]
        runs = httpx.post(f"{api}/flow_runs/filter", json={}).json()
        assert any(run["auto_scheduled"] and run["start_time"] for run in runs)
        assert tags(root)[0].night.status == "ok"
        serving.terminate()
        assert serving.wait(120) == 0
    finally:
        serving.kill()
        serving.wait()
