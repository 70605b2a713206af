"""CPU and memory of commands and all their descendants, on Linux."""

import ctypes
import os
import resource
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

_SET_CHILD_SUBREAPER = 36


@dataclass
class Measured:
    began: float
    cpu: float = 0
    wall: float = 0
    peak_mb: float = 0
    """Proportional set size, so that pages shared between processes count once."""
    driver_mb: float = 0


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _ours(excluded: Collection[int], *, recursive: bool) -> list[psutil.Process]:
    return [p for p in psutil.Process().children(recursive=recursive) if p.pid not in excluded]


@contextmanager
def measuring(excluded: Collection[int]) -> Iterator[Measured]:
    """Counts every process started inside. Orphans become our children, so none is missed."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    # What an earlier command left behind when it failed is not this one's.
    excluded = {*excluded, *(process.pid for process in _ours((), recursive=False))}
    before, measured = _cpu_of_children(), Measured(began=time.time())
    yield measured
    measured.wall = time.time() - measured.began
    deadline = time.monotonic() + 20
    while left := _ours(excluded, recursive=False):
        if time.monotonic() > deadline:
            raise RuntimeError(f"processes outlived the command: {left}")
        for process in left:
            os.waitpid(process.pid, os.WNOHANG)
        time.sleep(0.02)
    measured.cpu = _cpu_of_children() - before


def run(
    command: Sequence[object],
    folder: Path,
    measured: Measured,
    sample: Callable[[], float] | None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Another thread takes the samples, so this returns the moment that the command ends."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(1 if sample else 0.25):
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                measured.driver_mb = int(status.split("VmHWM:")[1].split()[0]) / 1024
            if sample:
                measured.peak_mb = max(measured.peak_mb, sample())

    words = list(map(str, command))
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(words, cwd=folder, env=env, stdout=log, stderr=log)
    threading.Thread(target=watch, daemon=True).start()
    try:
        process.wait()
    finally:
        ended.set()
    if process.returncode:
        raise RuntimeError(f"{words} failed:\n{(folder / 'log.txt').read_text()[-3000:]}")


def timed(
    command: Sequence[object],
    folder: Path,
    excluded: Collection[int] = (),
    env: Mapping[str, str] | None = None,
    *,
    memory: bool = False,
) -> Measured:
    """Reading the memory of every process slows them all, so it is done only on request."""
    with measuring(excluded) as measured:
        run(command, folder, measured, partial(memory_mb, excluded) if memory else None, env)
    return measured


def memory_mb(excluded: Collection[int]) -> float:
    total = 0
    for process in _ours(excluded, recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20
