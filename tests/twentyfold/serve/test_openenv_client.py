"""The `openenv` package's own client, from its own environment, against `twentyfold serve`."""

import json
import os
import signal
import subprocess

from tests.support.cli import BIN, environment, processes_in
from tests.support.services import unavailable
from tests.support.serving import DRILL, workspace

CLIENT = """
import json, sys, urllib.request
from openenv import GenericEnvClient
from openenv.core.env_server import types

url, task = sys.argv[1:]
for path, shape in [
    ("health", types.HealthResponse),
    ("schema", types.SchemaResponse),
    ("metadata", types.EnvironmentMetadata),
]:
    shape.model_validate_json(urllib.request.urlopen(f"{url}/{path}").read())
rewards = []
with GenericEnvClient(base_url=url, message_timeout_s=300).sync() as env:
    for loan in ("L-1", "L-2"):
        assert env.reset(task_id=task).observation["tools"]
        asked = env.step({"type": "submit_message", "content": "Your email?"})
        assert "ines@" in asked.observation["user_message"] and not asked.done
        env.step({"type": "call_tool", "tool_name": "renew_loan", "arguments": {"loan_id": loan}})
        rewards.append(env.step({"type": "finish", "content": "Renewed."}).reward)
        assert types.State(**env.state()).step_count == 3
print(json.dumps(rewards))
"""


def test_the_real_client_plays_a_passing_and_a_failing_episode(tmp_path):
    python = os.environ.get("TWENTYFOLD_OPENENV_PYTHON")
    if not python:
        unavailable("TWENTYFOLD_OPENENV_PYTHON names no interpreter that has `openenv`")
    workspace(tmp_path, repeats=2, suite={"path": "library", "tasks": [DRILL]})
    command = [BIN / "twentyfold", "serve", "--port", "0", "--record", "mine", "--json"]
    env = environment(NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as serving:
        try:
            url = json.loads(serving.stdout.readline())["url"]
            played = subprocess.check_output([python, "-I", "-c", CLIENT, url, DRILL], env=env)
        finally:
            serving.send_signal(signal.SIGINT)
        recorded = json.loads(serving.stdout.read())
    assert json.loads(played) == [1, 0]
    assert serving.returncode == 0
    assert recorded["metrics"]["models"]["mine"]["pass_at_1"] == 0.5
    assert not processes_in(tmp_path)
