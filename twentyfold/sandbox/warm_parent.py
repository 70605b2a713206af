"""A copy of this process, made before it has opened anything, from which workers are forked.

A worker that starts as a new program spends a second or two on imports that we have done already.
"""

import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from twentyfold.schema import Json

_parent: socket.socket | None = None


@contextmanager
def warm_parent(*modules: str) -> Iterator[None]:
    """Within this, `fork` works, and its workers have `modules` imported from the start.

    Enter it before loading a user's code. Forking is safe only on Linux and without threads.
    """
    global _parent
    for module in modules:
        import_module(module)
    if sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1:  # noqa: PTH208
        yield
        return
    ours, theirs = socket.socketpair()
    sys.stdout.flush()
    gc.freeze()  # Or the first collection in each worker would copy every page.
    if (pid := os.fork()) == 0:
        try:
            _serve(theirs)
        finally:
            os._exit(0)
    theirs.close()
    _parent = ours
    try:
        yield
    finally:
        _parent = None
        ours.close()
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


class Forked:
    """A worker, with as much of `subprocess.Popen` as we use."""

    def __init__(self, pid: int, stdin: int, stdout: int) -> None:
        self.pid = pid
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            # Without its parent nobody can tell how it ends, so it counts as killed.
            status = (_ask({"wait": self.pid}) or {"status": -signal.SIGKILL})["status"]
            self.returncode = status if self.returncode is None else self.returncode
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(0.005)
        return status

    def terminate(self) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)


def fork(module: str, cwd: Path) -> Forked | None:
    """Like `python -m module` with pipes, in a session of its own. None without a warm parent."""
    (their_in, stdin), (stdout, their_out) = os.pipe(), os.pipe()
    request = {"module": module, "cwd": str(cwd.absolute()), "env": dict(os.environ)}
    answer = _ask(request, their_in, their_out)
    for unused in (their_in, their_out) if answer else (their_in, their_out, stdin, stdout):
        os.close(unused)
    return Forked(answer["pid"], stdin, stdout) if answer else None


def _ask(request: Json, *descriptors: int) -> Json:
    """Each request has a socket of its own, so that threads and interrupts cannot mix them up."""
    ours, theirs = socket.socketpair()
    with ours, theirs, suppress(OSError, ValueError):
        if _parent:
            socket.send_fds(_parent, [b"?"], [theirs.fileno(), *descriptors])
            theirs.close()
            ours.sendall(json.dumps(request).encode() + b"\n")
            return json.loads(ours.recv(4096))
    return None


def _serve(requests: socket.socket) -> None:
    """Until the process that made us closes its end, or dies."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _let_go_of_files(but=requests.fileno())
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        asking, *pipes = descriptors
        with socket.socket(fileno=asking) as asker, suppress(OSError, ValueError):
            with asker.makefile("rb") as lines:
                request = json.loads(lines.readline())
            if "wait" in request:
                pid, status = os.waitpid(request["wait"], os.WNOHANG)
                answer = {"status": os.waitstatus_to_exitcode(status) if pid else None}
                asker.sendall(json.dumps(answer).encode())
            elif os.fork() == 0:
                requests.close()
                _become_worker(request, asker, *pipes)
        for pipe in pipes:
            os.close(pipe)


def _let_go_of_files(but: int) -> None:
    """Locks and pipes must end with their owner. The numbers stay taken, as objects hold them."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in set(map(int, os.listdir("/proc/self/fd"))) - {2, but, nothing}:  # noqa: PTH208
        os.dup2(nothing, number, inheritable=number < 2)


def _become_worker(request: Json, asker: socket.socket, stdin: int, stdout: int) -> NoReturn:
    status = 1
    try:
        os.setsid()
        with asker:
            asker.sendall(json.dumps({"pid": os.getpid()}).encode())
        for number, pipe in enumerate([stdin, stdout]):
            os.dup2(pipe, number)
            os.close(pipe)
        os.chdir(request["cwd"])
        os.environ.clear()
        os.environ.update(request["env"])
        del sys.argv[1:]
        sys.modules.pop(request["module"], None)
        runpy.run_module(request["module"], run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
