"""Notice state that a fork would share or lose: files, connections, processes and threads."""

import os
import sys
import threading
from typing import Any

from . import surroundings

_WRITING = os.O_WRONLY | os.O_RDWR
_ALWAYS = {"os.mkdir", "subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "mmap.__new__"}
watching = False
_seen: "list[str]" = []


def install() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, details: "tuple[Any, ...]") -> None:
    if not watching:
        return
    if event == "open":
        outside = not isinstance(details[0], int) and details[2] & _WRITING
        outside = outside and details[0] != os.devnull
    elif event == "sqlite3.connect":
        outside = str(details[0]) != ":memory:"
    elif event == "socket.connect":
        outside = not surroundings.is_search(details[1])
    else:
        outside = event in _ALWAYS
    if outside and not _by_the_standard_library(details):
        _seen.append(event)


def _by_the_standard_library(details: "tuple[Any, ...]") -> bool:
    """Caching bytecode, and asking the system about itself, leave no state behind."""
    if details and "__pycache__" in str(details[0]):
        return True
    frame: Any = sys._getframe()
    while frame:
        if frame.f_globals.get("__name__") in ("platform", "ctypes.util", "uuid"):
            return True
        frame = frame.f_back
    return False


def obstacle() -> str:
    """Why this process should not be forked as it now is; empty if it can be."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(1)
    if threading.active_count() > 1:
        return "it keeps a thread running"
    return f"it keeps state outside its memory ({_seen[0]})" if _seen else ""
