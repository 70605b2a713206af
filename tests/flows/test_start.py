"""A run starts no more than it needs, and its trials do not wait for Prefect."""

import json
import sqlite3
import sys

import psutil
import pytest

from tests.support.cli import processes_in, twentyfold, wait_until
from tests.support.providers import serve
from tests.support.shards import drills, renews
from twentyfold.campaign.setup.initialise import initialise

pytestmark = pytest.mark.slow
SERVER = "twentyfold.flows.server_process"


def imported(done):
    lines = (line for line in done.stderr.splitlines() if line.startswith("import time:"))
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_trials_play_before_the_server_answers_and_its_record_is_whole(tmp_path):
    def decide(seen):
        running = processes_in(tmp_path)
        commands.update(word for process in running for word in process.cmdline())
        if not stopped:
            stopped.extend(process for process in running if SERVER in process.cmdline())
            stopped[0].suspend()
            rows.append(read("select id from flow_run"))
        if len(server.requests) == 4:
            stopped[0].resume()
        return renews(seen)

    def read(query):
        database = sqlite3.connect(tmp_path / ".twentyfold/prefect/prefect.db")
        try:
            return database.execute(query).fetchall()
        except sqlite3.OperationalError:  # It is making its tables.
            return []
        finally:
            database.close()

    stopped: list[psutil.Process] = []
    commands, rows = set(), []
    with serve(decide, sdk_types=False) as server:
        initialise(drills(tmp_path, 2, models={"m": server.settings()}, concurrency=1))
        twentyfold(tmp_path, "run", PREFECT_API_URL="")
        again = twentyfold(tmp_path, "run", PREFECT_API_URL="", PYTHONPROFILEIMPORTTIME="1")
    wait_until(lambda: not processes_in(tmp_path), 10)
    assert (rows, len(server.requests)) == ([[]], 4)
    assert "twentyfold.campaign.running.scheduling.worker" not in commands
    assert json.loads((tmp_path / "results/metrics.json").read_text())["models"]["m"]["passed"] == 2
    assert read("select state_type from flow_run") == [("COMPLETED",)]
    steps = ["pin", "shard 1", "trials@m", "judge@m", "price@m", "report"]
    assert dict(read("select name, state_type from task_run")) == dict.fromkeys(steps, "COMPLETED")
    assert "Nothing to do" in again.stderr
    assert imported(again) & {"dvc", "prefect", "mcp", "uvicorn", "genai_prices"} == {"dvc"}
    status = twentyfold(tmp_path, "status", "--json", program="dvc").stdout
    assert json.loads(status) == {"pin": ["always changed"]}


def test_a_pipeline_that_dvc_cannot_read_stops_the_run_before_any_request(tmp_path):
    with serve(renews, sdk_types=False) as server:
        initialise(drills(tmp_path, 1, models={"m": server.settings()}))
        with (tmp_path / "dvc.yaml").open("a") as pipeline:
            pipeline.write("nonsense: 1\n")
        said = twentyfold(tmp_path, "run", status=2, PREFECT_API_URL="").stderr
    assert ("DVC says" in said, server.requests) == (True, [])


def test_one_trial_imports_nothing_that_only_a_campaign_needs(tmp_path):
    initialise(tmp_path)
    trial = "trial", "delayed_parcel", "--model", "reference"
    found = imported(twentyfold(tmp_path, *trial, PYTHONPROFILEIMPORTTIME="1"))
    assert found & {"mcp", "dvc", "prefect", "numpy", "pandas", "genai_prices"} == {"mcp"}
