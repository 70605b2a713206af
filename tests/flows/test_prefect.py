"""Prefect tells the truth about a campaign, and trouble with Prefect costs no result."""

import json
import sqlite3
from contextlib import closing, suppress

import httpx
import pytest

from tests.support.campaigns import run
from tests.support.cli import processes_in, start, wait_until
from tests.support.providers import error, serve
from tests.support.shards import drills, renews
from twentyfold.campaign.setup.initialise import initialise
from twentyfold.errors import BadInput
from twentyfold.flows.server import Server

pytestmark = pytest.mark.slow


def process_running(module, folder):
    (found,) = [p for p in processes_in(folder) if module in p.cmdline()]
    return found


def test_a_dead_worker_is_replaced_and_a_model_that_could_not_finish_has_failed(
    tmp_path, prefect_api
):
    def decide(seen):
        if seen.body["model"] == "broke":
            return error("chat", 402, "Top up")
        if seen.step and not killed:
            killed.append(
                process_running("twentyfold.campaign.running.scheduling.worker", tmp_path)
            )
            killed[0].kill()
        return renews(seen)

    def read(what, **query):
        query = {"flow_runs": {"name": {"any_": ["truth"]}}} | query
        return httpx.post(f"{prefect_api}/{what}/filter", json=query).json()

    killed = []
    with serve(decide, sdk_types=False) as server:
        models = {name: server.settings(model=name) for name in ("good", "broke")}
        root = drills(tmp_path, 2, models=models, concurrency=1)
        (root / "params.yaml").write_text(
            (root / "params.yaml").read_text().replace("campaign: c", "campaign: truth")
        )
        initialise(root)
        assert run(root).models["good"].passed == 2
    assert [seen.step for seen in server.requests if seen.body["model"] == "good"] == [
        0,
        1,
        1,
        0,
        1,
    ]
    wait_until(lambda: sum(bool(step["end_time"]) for step in read("task_runs")) == 9)
    steps = {step["name"]: step for step in read("task_runs")}
    failed = {name for name, step in steps.items() if step["state_type"] != "COMPLETED"}
    assert (failed, steps["shard 1"]["run_count"]) == ({"trials@broke"}, 2)
    (flow,) = read("flow_runs")
    assert (flow["state_type"], "campaign:truth" in flow["tags"]) == ("FAILED", True)
    for state in (flow["state"], steps["trials@broke"]["state"]):
        assert "Top up" in state["message"]
    artifacts = read("artifacts")
    assert sorted(a["data"] for a in artifacts if a["type"] == "progress") == [50, 100]
    assert any("| good | 100.0%" in str(a["data"]) for a in artifacts)
    logs = {"logs": {"flow_run_id": {"any_": [flow["id"]]}}}
    wait_until(lambda: "2 of 2 trials" in httpx.post(f"{prefect_api}/logs/filter", json=logs).text)


def test_an_odd_path_works_and_a_server_that_dies_costs_no_result(tmp_path):
    root = tmp_path / "my%20evals?"
    (tmp_path / "profiles.toml").write_text(
        'active = "cloud"\n[profiles.cloud]\nPREFECT_API_URL = "http://127.0.0.1:9/api"\n'
    )

    def flow_is_running():
        path = root / ".twentyfold/prefect/prefect.db"
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:
            return database.execute("select 1 from task_run where name like 'shard%'").fetchone()

    def decide(seen):
        if seen.step:
            wait_until(flow_is_running)
            process_running("twentyfold.flows.server_process", root).kill()
        return renews(seen)

    with serve(decide, sdk_types=False) as server:
        initialise(drills(root, 1, models={"m": server.settings()}))
        process = start(root, "run", PREFECT_API_URL="", PREFECT_HOME=str(tmp_path))
        said = process.communicate(timeout=300)[1]
    assert (process.returncode, "Traceback" in said) == (0, False), said
    assert "Prefect's server was lost" in said
    assert "profile 'cloud' is not used" in said
    assert json.loads((root / "results/metrics.json").read_text())["models"]["m"]["passed"] == 1


def test_a_wrong_password_is_one_message(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", "")
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "team:right")
    with Server(tmp_path) as guarded:
        guarded.connect()
        way_out = r"refuses us \(401\)\. Set PREFECT_API_AUTH_STRING"
        with pytest.raises(BadInput, match=way_out), Server(tmp_path) as ours:
            ours.connect()
