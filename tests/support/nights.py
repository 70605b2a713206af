"""Cheap nights: real git, DVC, sandboxes and HTTP, with no Prefect flow and no worker process.

The models are scripted. Every task asks for nothing, so a model fails it by writing a row.
"""

import json
import threading
from collections import Counter
from contextlib import chdir, contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import yaml

from tests.support import native
from tests.support.publishing import git, set_remote
from twentyfold.campaign.nightly import state
from twentyfold.campaign.nightly.night import run_night
from twentyfold.campaign.results.metrics import write_metrics
from twentyfold.campaign.results.publishing.storage import dvc_repo
from twentyfold.campaign.running.context import context_of, open_context
from twentyfold.campaign.running.scheduling import shards
from twentyfold.campaign.running.scheduling.worker import _run_shard
from twentyfold.campaign.running.stages import judge, pin, summary, trials
from twentyfold.campaign.setup.initialise import initialise
from twentyfold.campaign.setup.params import load_params
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.tasks.native.suite import NativeSuite

TASKS = [f"t{number}" for number in range(8)]
HOPELESS = TASKS[-1]
WRITE = "INSERT INTO notes (id) VALUES (1)"


def write_suite(root):
    idle = f"reference: []\n{native.MEANT}"
    files = {f"tasks/{task}.yaml": f"opening: {task}\n{idle}" for task in TASKS}
    notes = 'class Note(Base):\n    __tablename__ = "notes"\n'
    notes += "    id: Mapped[int] = mapped_column(primary_key=True)\n"
    native.bare(root, files | {"models.py": native.MODELS + notes})
    (root / "shop/tasks/t.yaml").unlink()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with self.server.lock:
            event, self.server.at_next_request = self.server.at_next_request, None
        if event:
            event()
        with self.server.lock:
            status, answer = self.server.answer(self.path, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """A webhook at /hook, and models whose every trial takes 10,000 tokens."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.posts, self.trials = threading.Lock(), [], Counter()
        self.at_next_request = None
        self.failing = Counter()
        """Model -> the percentage of its trials that fail."""
        self.reads_in = set()
        """The openings after which a model that writes nothing makes a call that only reads."""
        self.ids, self.refusals = {}, {}
        """Model -> the id that it answers under; and the statuses of its next replies."""

    def model(self, name, price=1):
        rates, retry = {"input": price, "output": price}, {"max_attempts": 1}
        return {"base_url": self.url, "model": name, "price": rates, "retry": retry}

    def answer(self, path, body):
        if path == "/hook":
            self.posts.append(body)
            return 200, {}
        model, last = body["model"], body["messages"][-1]
        if self.refusals.get(model):
            return self.refusals[model].pop(), {"error": {"message": "Not now, sorry"}}
        message, opens = {"role": "assistant", "content": "<DONE>"}, last["role"] == "user"
        writes = opens and (last["content"] == HOPELESS or self._fails(model))
        if writes or (opens and last["content"] in self.reads_in):
            statement = WRITE if writes else "SELECT 1"
            call = {"name": "sql", "arguments": json.dumps({"statement": statement})}
            calls = [{"id": "1", "type": "function", "function": call}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        return 200, {
            "model": self.ids.get(model, model),
            "choices": [{"message": message, "finish_reason": "stop"}],
            "usage": {
                "prompt_tokens": 5_000 if not opens or not message["content"] else 10_000,
                "completion_tokens": 0,
            },
        }

    def _fails(self, model):
        self.trials[model] += 1
        return self.trials[model] * self.failing[model] % 100 < self.failing[model]


@contextmanager
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


def play_here(workers, job):
    """In place of `run_job`: a worker's job, on the suite that is loaded already."""
    context = context_of(str(workers._root))
    return context.wait_for(_run_shard(context.plan, job, context.journal))


def without_workers():
    return mock.patch.object(shards, "run_job", play_here)


def run_stages(root, params=None, *, report=True):
    """What the campaign's flow does, without Prefect. The report is slow to draw."""
    params = params or load_params(root)
    with without_workers(), chdir(root), open_context(root, params) as context:
        results = context.workspace.results
        pin.run(context)
        trials.play(context, trials.owed_by(context))
        for model in params.models:
            trials.write(context, model)
            judge.run(context, model)
            summary.price(results, model)
        if report:
            summary.report(results)
        else:
            write_metrics(results)
            results.report_path.mkdir(exist_ok=True)
            (results.report_path / "index.html").touch()
    with dvc_repo(root) as repo:
        repo.commit("dvc.yaml", force=True, relink=False)
    return Workspace(root).results.metrics()


class Site:
    """A team's workspace on `main`, with a bare git remote and a DVC remote that clones know."""

    def __init__(self, folder, provider, patch, store=None, **nightly):
        self.folder, self.provider, self.patch = folder, provider, patch
        self.root, self.origin, self.store = (folder / n for n in ("work", "origin.git", "store"))
        self.clones = 0
        self.params = {
            "campaign": "launch",
            "repeats": 2,
            "workers": 1,
            "suite": {"path": "shop", "tasks": ["*/t0", "*/t1", "*/t7"]},
            "models": {"m": provider.model("m")},
            "user": "scripted",
            "judge": "none",
            "nightly": {"webhook": f"{provider.url}/hook", "reruns": 0, "push": True},
        }
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        initialise(self.root)
        write_suite(self.root)
        set_remote(self.root, store or self.store)
        (self.root / ".dvc/config.local").replace(self.root / ".dvc/config")
        git(folder, "init", "--bare", "--initial-branch=main", "origin.git")
        git(self.root, "checkout", "-B", "main")
        git(self.root, "remote", "add", "origin", f"file://{self.origin}")
        self.configure(**nightly)

    def configure(self, **nightly):
        self.params["nightly"] |= nightly
        (self.root / "params.yaml").write_text(yaml.safe_dump(self.params))
        git(self.root, "add", "--all")
        git(self.root, "commit", "--allow-empty", "-m", "Configure")
        git(self.root, "push", "--set-upstream", "origin", "main")

    def runner(self):
        """What a CI job starts with, on a machine of its own."""
        self.clones += 1
        name = f"runner-{self.clones}"
        self.patch.setenv("XDG_CACHE_HOME", str(self.folder / f"{name}-cache"))
        git(self.folder, "clone", "--depth=1", "--no-tags", f"file://{self.origin}", name)
        return self.folder / name

    def night(self, day, root=None, then=None, report=False, **options):
        """`then` is called when the trials have been paid for, and nothing is published yet."""

        def run(root, params):
            metrics = run_stages(root, params, report=report)
            if then:
                then()
            return metrics

        self.patch.setattr(state, "_now", lambda _: datetime(2026, 3, day))
        with mock.patch.object(NativeSuite, "validate", mock.AsyncMock()):
            return run_night(root or self.root, run, **options)

    def tags(self):
        return git(self.origin, "tag", "--list", "result/*").split()

    def outsider(self):
        self.clones += 1
        git(self.folder, "clone", "origin.git", f"outsider-{self.clones}")
        return self.folder / f"outsider-{self.clones}"


def night_tag(day):
    return f"result/nightly-2026-03-{day:02}"


def hook(git_folder, name, script):
    path = git_folder / "hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
