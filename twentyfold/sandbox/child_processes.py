"""Start child processes that cannot outlive this one, even if it is killed.

Each child leads its own process group. A watcher process holds the other end of a pipe from us;
when the pipe closes, it kills the groups and runs the clean-ups that are still registered.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twentyfold.sandbox.warm_parent import Forked

_lock = threading.Lock()
_watcher: "subprocess.Popen[bytes] | None" = None


def keep_from_forks(pipe: IO[bytes]) -> None:
    """Its reader learns of our death as it closes, so no fork by a user's code may hold it."""

    def let_go() -> None:
        if not pipe.closed:
            with Path(os.devnull).open("wb") as nothing:
                os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)

    os.register_at_fork(after_in_child=let_go)


def _tell(name: str, duty: object) -> None:
    global _watcher
    with _lock:
        if _watcher is None or _watcher.poll() is not None:
            _watcher = subprocess.Popen(
                [sys.executable, "-I", "-S", str(Path(__file__).with_name("watcher.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert _watcher.stdin
            keep_from_forks(_watcher.stdin)
        assert _watcher.stdin
        _watcher.stdin.write(json.dumps([name, duty]).encode() + b"\n")
        _watcher.stdin.flush()


def spawn(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Like `subprocess.Popen`. End the process with `end`."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    watch(process.pid)
    return process


def watch(group: int) -> None:
    _tell(str(group), {"group": group})


def end(process: "subprocess.Popen[bytes] | Forked", grace: float = 0) -> None:
    """Kill a process and its descendants, after up to `grace` seconds to obey SIGTERM."""
    if grace and process.poll() is None:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    _tell(str(process.pid), None)


def after_death(command: Sequence[str], env: Mapping[str, str] | None = None) -> Callable[[], None]:
    """Have `command` run once this process is gone. Returns a function that calls it off."""
    name = uuid.uuid4().hex
    _tell(name, {"command": list(command), "env": dict(env or {})})
    return lambda: _tell(name, None)
