"""Audit a suite on all cores: each worker process loads the suite and is handed task ids."""

import json
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path

from flows.params import load_params
from flows.suites import load_suite
from judges.audit.findings import CheckReport, TaskAudit
from twentyfold.errors import BadInput, Trouble
from twentyfold.sandbox import lifeline
from twentyfold.secrets import load_dotenv
from twentyfold.suite import SuiteSettings

_TASKS_PER_WORKER = 8  # Fewer do not repay the start of a process.
_GRACE_SECONDS = 10


def settings_to_check(workspace: Path, suite: str | None, tasks: Sequence[str]) -> SuiteSettings:
    """params.yaml's suite, or another one that borrows only its interpreter and services."""
    on_its_own = suite is not None and not (workspace / "params.yaml").exists()
    settings = SuiteSettings() if on_its_own else load_params(workspace).suite
    if suite is not None and (workspace / suite).resolve() != (workspace / settings.path).resolve():
        own = {"path": suite, "release": None, "tasks": None, "clock": None}
        settings = settings.model_copy(update=own)
    return settings.model_copy(update={"tasks": list(tasks)}) if tasks else settings


def check(
    settings: SuiteSettings, workspace: Path, progress: Callable[[int, int], None]
) -> CheckReport:
    """`progress` is told how many tasks are done, and of how many."""
    load_dotenv(workspace)
    with redirect_stdout(sys.stderr):  # Loading runs the suite's own modules.
        ids = [task.id for task in load_suite(settings, workspace).tasks]
    count = max(1, min(_cores(), len(ids) // _TASKS_PER_WORKER))
    # Neighbouring tasks share a tool server, which each process has to import.
    runs = [deque(ids[len(ids) * n // count : len(ids) * (n + 1) // count]) for n in range(count)]
    workers = [_Worker(settings, workspace) for _ in runs]
    audits: dict[str, TaskAudit] = {}
    lock = threading.Lock()

    def take(own: deque[str]) -> str | None:
        with lock:
            longest = max(runs, key=len)
            return own.popleft() if own else longest.pop() if longest else None

    def abandon() -> None:
        with lock:
            for run in runs:
                run.clear()

    def work(worker: _Worker, own: deque[str]) -> None:
        try:
            while task := take(own):
                audit = worker.audit(task)
                with lock:
                    audits[task] = audit
                    progress(len(audits), len(ids))
        finally:
            abandon()  # Nothing is left by now, unless this worker met bad input.
            worker.close()

    progress(0, len(ids))
    with ThreadPoolExecutor(count) as pool:
        try:
            list(pool.map(work, workers, runs))
        finally:
            abandon()
            for worker in workers:
                worker.kill()
    return CheckReport.of([audits[task] for task in ids])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    """A worker process. One that a tool brings down is replaced for the next task."""

    def __init__(self, settings: SuiteSettings, workspace: Path) -> None:
        self._first_line = settings.model_dump_json()
        self._workspace = workspace
        self._process: subprocess.Popen[bytes] | None = None

    def audit(self, task: str) -> TaskAudit:
        lines = [json.dumps(task)]
        if self._process is None:
            lines.insert(0, self._first_line)
            command = [sys.executable, "-P", "-m", "flows.checking.worker"]
            pipe = subprocess.PIPE
            self._process = lifeline.spawn(command, cwd=self._workspace, stdin=pipe, stdout=pipe)
        process = self._process
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write("".join(f"{line}\n" for line in lines).encode())
            process.stdin.flush()
        line = process.stdout.readline()
        if not line.endswith(b"\n"):
            self.close()
            message = f"the checking process ended with status {process.returncode}"
            return TaskAudit(task=task, error=(Trouble.INTERNAL, message))
        answer = json.loads(line)
        if "bad_input" in answer:
            raise BadInput(answer["bad_input"])
        return TaskAudit.model_validate(answer)

    def close(self) -> None:
        """Let the process close its suite, then end whatever is left of it."""
        if process := self._process:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_GRACE_SECONDS)
            self.kill()

    def kill(self) -> None:
        process, self._process = self._process, None
        if process:
            lifeline.end(process)
