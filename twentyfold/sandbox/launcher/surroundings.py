"""What a tool server finds around it: the suite's clock, and our search front on its fixed port."""

import ctypes
import datetime
import gc
import os
import random
import socket
import time
from typing import Any

SEARCH_PORT = 8108
clock: "float | None" = None
search_port: "int | None" = None


def is_search(address: Any) -> bool:
    local = isinstance(address, tuple) and address[0] in ("127.0.0.1", "localhost")
    return local and address[1] in (SEARCH_PORT, search_port)


def install() -> None:
    real_time, real_connect = time.time, socket.socket.connect

    def now() -> float:
        return real_time() if clock is None else clock

    def connect(self: socket.socket, address: Any) -> None:
        redirected = search_port and is_search(address)
        real_connect(self, ("127.0.0.1", search_port) if redirected else address)

    gmtime, localtime, strftime = time.gmtime, time.localtime, time.strftime
    vars(time).update(
        time=now,
        time_ns=lambda: int(now() * 1e6) * 1000,
        gmtime=lambda at=None: gmtime(now() if at is None else at),
        localtime=lambda at=None: localtime(now() if at is None else at),
        strftime=lambda form, at=None: strftime(form, at or localtime(now())),
    )
    socket.socket.connect = connect  # type: ignore[assignment,method-assign]
    _keep_seeds()
    utc = datetime.timezone.utc  # noqa: UP017
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _replace(datetime.datetime, "utcnow", lambda cls: cls.now(utc).replace(tzinfo=None))
    _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(now()))


def _keep_seeds() -> None:
    """Python seeds `random` anew in a fork, which would undo a server's own `random.seed(7)`."""
    real_seed = random.seed
    kept: dict[str, Any] = {}

    def seed(a: Any = None, version: int = 2) -> None:
        kept["seeded"] = a is not None
        real_seed(a, version)

    random.seed = seed
    os.register_at_fork(
        before=lambda: kept.update(state=random.getstate()) if kept.get("seeded") else None,
        after_in_child=lambda: random.setstate(kept["state"]) if kept.get("seeded") else None,
    )


def _replace(builtin: type, name: str, function: Any) -> None:
    # A subclass in datetime's place would break the type checks of pydantic and the like, and
    # libraries that do this for tests are not installed in a suite's interpreter.
    gc.get_referents(vars(builtin))[0][name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(builtin))
