"""The worker processes of one machine. Each keeps its suite loaded from one job to the next."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from flows.running.jobs import Job, Outcome
from twentyfold.errors import BadInput, CheckFailed, Stopped
from twentyfold.sandbox import lifeline

_Process = subprocess.Popen[bytes]


class Workers:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._all: list[_Process] = []
        self._idle: list[_Process] = []
        self._closed = False

    def warm_up(self, jobs: list[Job]) -> None:
        """Start a worker for each job and have it get ready, without waiting for it."""
        for job in jobs:
            process = self._start()
            _send(process, job.model_copy(update={"slots": 0}))
            self._idle.append(process)

    def run(self, job: Job) -> Outcome:
        with self._lock:
            if self._closed:
                raise Stopped("interrupted.")
            process = self._idle.pop(0) if self._idle else self._start()
        _send(process, job)
        assert process.stdout
        answer = process.stdout.readline()
        if not answer.endswith(b"\n"):
            return Outcome(stopped="A worker process died. Run again to continue.")
        self._idle.append(process)
        outcome = Outcome.model_validate_json(answer)
        if outcome.error:
            raise {1: CheckFailed, 2: BadInput}.get(outcome.exit_status, Stopped)(outcome.error)
        return outcome

    def run_all(self, jobs: Sequence[Job]) -> list[Outcome]:
        with ThreadPoolExecutor(len(jobs)) as threads:
            try:
                return [
                    done.result()
                    for done in as_completed(threads.submit(self.run, j) for j in jobs)
                ]
            except BaseException:
                self.close()  # Or leaving the pool would wait for the others to finish.
                raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            processes, self._all, self._idle = self._all, [], []
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # Time to save what its unfinished trials have spent.
            lifeline.end(process)

    def _start(self) -> _Process:
        command = [sys.executable, "-P", "-m", "flows.running.worker"]
        pipe = subprocess.PIPE
        self._all.append(lifeline.spawn(command, stdin=pipe, stdout=pipe, cwd=self._root))
        return self._all[-1]


def _send(process: _Process, job: Job) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # Its death shows when we read the answer.
        process.stdin.write(job.model_dump_json().encode() + b"\n")
        process.stdin.flush()
