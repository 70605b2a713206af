"""Run a user's blocking code so that it can time out, at nearly the cost of calling it."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]
_idle: list[_Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)


async def in_thread(work: Callable[[], T], stand_by: float) -> T:
    """The event loop stands still for up to `stand_by` seconds, and then goes on without it.

    Standing by halves the CPU time of quick work, which otherwise fights the loop for the GIL.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        # Not an executor's thread, which Python would wait for at exit even if a tool hangs.
        threading.Thread(target=_serve, args=[inbox], name="sql", daemon=True).start()
    done: Future[T] = Future()
    done.set_running_or_notify_cancel()
    inbox.put((work, done))
    with suppress(TimeoutError):
        done.exception(stand_by)
    return done.result() if done.done() else await asyncio.wrap_future(done)


def _serve(inbox: _Inbox) -> None:
    while True:
        work, done = inbox.get()
        try:
            result = work()
        except BaseException as error:
            _idle.append(inbox)
            done.set_exception(error)
        else:
            _idle.append(inbox)
            done.set_result(result)
