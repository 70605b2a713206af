"""Import a Python MCP server once, then fork it for each session.

    start.py CONTROL_FD -m MODULE [ARG...]     or     start.py CONTROL_FD SCRIPT [ARG...]

The server's file is run up to its `if __name__ == "__main__":`, and the rest of it serves one
session each time it is run. Orders come on the control socket as fixed-size JSON frames:

    {"id", "clock", "port"} + [session, log]            fork a child that serves and exits
    {"id", "clock", "port"} + [session, log, control]   fork one that serves, then takes orders
    {"id"}                                              kill that child

The first order is for the launcher itself. A process that takes orders first writes one line:
empty, or why it should not be forked. When its control socket closes it kills its children.
"""

import ast
import contextlib
import gc
import importlib.util
import json
import os
import signal
import socket
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from . import footprint, preload, stdio, surroundings

FRAME = 256


def main(arguments: "list[str]") -> None:
    control = socket.socket(fileno=int(arguments[0]))
    order, descriptors = _receive(control)
    surroundings.install()
    footprint.install()
    _settle(order, descriptors)
    footprint.watching = True
    serve = _load(arguments[1:])
    stdio.install()
    preload.libraries()
    _serve(serve, descriptors[0])
    _take_orders(control, serve)


def _load(command: "list[str]") -> Callable[[], None]:
    module = types.ModuleType("__main__")
    if command[0] == "-m":
        sys.path.insert(0, str(Path.cwd()))
        spec = importlib.util.find_spec(command[1])
        if spec and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(command[1] + ".__main__")
        if not spec or not spec.origin:
            raise ModuleNotFoundError(f"No module named {command[1]!r}")
        module.__spec__, module.__package__ = spec, spec.parent
        sys.argv = [spec.origin, *command[2:]]
    else:
        sys.path.insert(0, str(Path(command[0]).resolve().parent))
        sys.argv = command
    path = module.__file__ = sys.argv[0]
    sys.modules["__main__"] = module
    body = ast.parse(Path(path).read_bytes(), path).body
    guards = (i for i, s in enumerate(body) if isinstance(s, ast.If) and _is_guard(s.test))
    split = next(guards, 0)  # With no guard, every session runs the whole file.
    before, rest = (compile(ast.Module(b, []), path, "exec") for b in (body[:split], body[split:]))
    exec(before, vars(module))
    return lambda: exec(rest, vars(module))


def _is_guard(test: ast.expr) -> bool:
    return ast.unparse(test) == "__name__ == '__main__'"


def _receive(control: socket.socket) -> "tuple[dict[str, Any], list[int]]":
    """The next order; an empty one when the socket has closed."""
    frame, descriptors = b"", []
    with contextlib.suppress(ConnectionError):
        while len(frame) < FRAME:
            part, more, _, _ = socket.recv_fds(control, FRAME - len(frame), 3)
            if not part:
                break
            frame += part
            descriptors += more
    return (json.loads(frame) if len(frame) == FRAME else {}), descriptors


def _settle(order: "dict[str, Any]", descriptors: "list[int]") -> None:
    surroundings.clock, surroundings.search_port = order["clock"], order["port"]
    os.dup2(descriptors[1], 2)
    os.close(descriptors[1])


def _serve(serve: Callable[[], None], session: int) -> None:
    os.dup2(session, 0)
    os.dup2(session, 1)
    os.close(session)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    try:
        serve()
    except SystemExit as stop:
        if stop.code:
            raise


def _take_orders(control: socket.socket, serve: Callable[[], None]) -> NoReturn:
    footprint.watching = False
    control.sendall(footprint.obstacle().encode() + b"\n")
    gc.freeze()  # A collection would touch, and so copy, every page shared with the parent.
    children: dict[int, int] = {}
    while True:
        order, descriptors = _receive(control)
        if not order:
            break
        if not descriptors:
            _kill(children.pop(order["id"]))
            continue
        children[order["id"]] = os.fork()
        if not children[order["id"]]:
            control.close()
            _be_child(order, descriptors, serve)
        for descriptor in descriptors:
            os.close(descriptor)
    for pid in children.values():
        _kill(pid)
    os._exit(0)


def _kill(pid: int) -> None:
    # A child is reaped only here, so its id cannot have passed to another process.
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _be_child(
    order: "dict[str, Any]", descriptors: "list[int]", serve: Callable[[], None]
) -> NoReturn:
    try:
        _settle(order, descriptors)
        footprint.watching = len(descriptors) == 3
        _serve(serve, descriptors[0])
        if len(descriptors) == 3:
            _take_orders(socket.socket(fileno=descriptors[2]), serve)
    except BaseException:
        traceback.print_exc()
    os._exit(0)
