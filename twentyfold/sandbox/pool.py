"""Worker processes that answer jobs, one line of JSON each. They keep a suite loaded meanwhile."""

import asyncio
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeAlias, TypeVar

from pydantic import BaseModel

from twentyfold.errors import BadInput, CheckFailed, Stopped, TwentyfoldError
from twentyfold.sandbox import child_processes, warm_parent
from twentyfold.secrets import load_dotenv, redact

A = TypeVar("A", bound=BaseModel)
J = TypeVar("J", bound=BaseModel, contravariant=True)
_Process: TypeAlias = subprocess.Popen[bytes] | warm_parent.Forked
_GRACE_SECONDS = 10


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def allow_many_open_files() -> None:
    """A live trial holds a few sockets, and the usual limit of 1,024 is soon reached."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536) if most > 0 else 10240, most))


class WorkerDied(Stopped):
    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        return f"A worker process died with status {self.status}. Run again to continue."


class _Refusal(BaseModel):
    message: str
    exit_status: int


class WorkerPool(Generic[A]):
    """Runs `module`, which calls `answer_jobs`, in as many processes as there are jobs at once."""

    def __init__(self, root: Path, module: str, answer: type[A]) -> None:
        self._root = root
        self._module = module
        self._answer = answer
        self._lock = threading.Lock()
        self._all: list[_Process] = []
        self._idle: list[_Process] = []
        self._closed = False

    def warm_up(self, jobs: Sequence[BaseModel]) -> None:
        """Start a worker for each job, which it must not answer, without waiting for it."""
        for job in jobs:
            process = self._start()
            _send(process, job)
            self._idle.append(process)

    def run(self, job: BaseModel) -> A:
        with self._lock:
            if self._closed:
                raise Stopped("interrupted.")
            process = self._idle.pop(0) if self._idle else self._start()
        _send(process, job)
        assert process.stdout
        answer = process.stdout.readline()
        if not answer.endswith(b"\n"):
            if self._closed:
                raise Stopped("interrupted.")
            child_processes.end(process, grace=1)
            raise WorkerDied(process.wait())
        self._idle.append(process)
        if answer.startswith(b"!"):
            refusal = _Refusal.model_validate_json(answer[1:])
            raise {1: CheckFailed, 2: BadInput}.get(refusal.exit_status, Stopped)(refusal.message)
        return self._answer.model_validate_json(answer)

    def run_all(self, jobs: Sequence[BaseModel]) -> list[A]:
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
                process.wait(_GRACE_SECONDS)  # Time to save its work and close its suite.
            child_processes.end(process)

    def _start(self) -> _Process:
        process: _Process | None = warm_parent.fork(self._module, self._root)
        if process:
            child_processes.watch(process.pid)
        else:
            command, pipe = [sys.executable, "-P", "-m", self._module], subprocess.PIPE
            process = child_processes.spawn(command, stdin=pipe, stdout=pipe, cwd=self._root)
        self._all.append(process)
        return process


def _send(process: _Process, job: BaseModel) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # Its death shows when we read the answer.
        process.stdin.write(job.model_dump_json().encode() + b"\n")
        process.stdin.flush()


class JobHandler(Protocol[J]):
    async def do(self, job: J) -> BaseModel | None: ...

    async def aclose(self) -> None: ...


def answer_jobs(handler: JobHandler[J], job_type: type[J]) -> None:
    """The whole life of a worker process."""
    allow_many_open_files()
    load_dotenv(Path.cwd())
    with suppress(asyncio.CancelledError):
        asyncio.run(_answer_jobs(handler, job_type))
    os._exit(0)


def _let_forks_be_terminated() -> None:
    """With our loop's handler, a fork would outlive its SIGTERM, and pass it on to this worker.

    `multiprocessing.Pool` ends its processes so. The signal waits until the handler is gone.
    """
    hold = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGTERM])
    release = partial(signal.pthread_sigmask, signal.SIG_UNBLOCK, [signal.SIGTERM])

    def in_the_fork() -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        release()

    os.register_at_fork(before=hold, after_in_parent=release, after_in_child=in_the_fork)


async def _answer_jobs(handler: JobHandler[J], job_type: type[J]) -> None:
    # A suite's code runs here, and must neither read our jobs nor print among our answers.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    child_processes.keep_from_forks(answers)
    loop, jobs = asyncio.get_running_loop(), asyncio.StreamReader(limit=1 << 28)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(jobs), requests)
    serving = asyncio.current_task()
    assert serving
    loop.add_signal_handler(signal.SIGTERM, serving.cancel)
    _let_forks_be_terminated()
    async with aclosing(handler):
        while text := await jobs.readline():
            mark = b""
            try:
                answer = await handler.do(job_type.model_validate_json(text))
            except TwentyfoldError as error:
                mark = b"!"
                answer = _Refusal(message=redact(str(error)), exit_status=error.exit_status)
            if answer is not None:
                answers.write(mark + answer.model_dump_json().encode() + b"\n")
                answers.flush()
