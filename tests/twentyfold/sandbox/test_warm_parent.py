"""A forked worker is as good as one that starts as a new program."""

import subprocess
import sys

import pytest

from tests.support.cli import processes_in, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

WORKER = """
import multiprocessing, os, random, signal, sys, time
from pydantic import BaseModel
from twentyfold.sandbox.pool import answer_jobs

class Said(BaseModel):
    text: str = ""

def sleeper():
    process = multiprocessing.get_context("fork").Process(target=time.sleep, args=[100])
    process.start()
    return process

class Handler:
    async def do(self, job):
        print("noise")
        return Said(text=str(eval(job.text)))

    async def aclose(self):
        pass

if __name__ == "__main__":
    answer_jobs(Handler(), Said)
"""
DRIVER = """
import fcntl, os, select, signal, sys, time
from pathlib import Path
import psutil
from twentyfold.sandbox.pool import WorkerDied, WorkerPool
from twentyfold.sandbox.warm_parent import warm_parent
from worker import Said, sleeper

def ask(text, pool=None):
    return (pool or workers).run(Said(text=text)).text

def new_pool():
    return WorkerPool(Path("home"), "worker", Said)

lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
sys.marked_before = True
with warm_parent("worker"):
    workers = new_pool()
    {}
"""


def drive(folder, *lines, status=0):
    (folder / "home").mkdir()
    (folder / "worker.py").write_text(WORKER)
    (folder / "home/worker.py").write_text(WORKER)
    program = DRIVER.format("\n    ".join(lines))
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[0] = {str(folder)!r}\n{program}"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    wait_until(lambda: not processes_in(folder), 10)
    return done.stdout.splitlines()


def test_it_has_the_imports_and_nothing_that_came_later_or_is_anothers(tmp_path):
    said = drive(
        tmp_path,
        "sys.marked_after, os.environ['LATER'] = True, 'set'",
        "print(ask('[name for name in vars(sys) if name.startswith(\"marked\")]'))",
        "print(ask('os.environ[\"LATER\"], os.path.basename(os.getcwd())'))",
        "print(ask('os.getpid() == os.getsid(0)'))",
        "print(ask('random.random()') == ask('random.random()', new_pool()))",
        "lock.close()",
        "fcntl.flock(open('lock'), fcntl.LOCK_EX | fcntl.LOCK_NB)",
    )
    assert said == ["['marked_before']", "('set', 'home')", "True", "False"]


@pytest.mark.parametrize(
    ("death", "status"), [("os._exit(7)", 7), ("os.kill(os.getpid(), 9)", -9), ("1 / 0", 1)]
)
def test_its_death_is_told_with_the_status_and_another_takes_its_place(tmp_path, death, status):
    said = drive(
        tmp_path,
        f"try: ask({death!r})",
        "except WorkerDied as death: print(death.status)",
        "print(ask('sys.marked_before'))",
    )
    assert said == [str(status), "True"]


def test_without_the_warm_parent_a_worker_starts_as_a_program(tmp_path):
    said = drive(
        tmp_path,
        "psutil.Process().children()[0].kill()",
        "os.environ['PYTHONPATH'] = os.getcwd()",
        "print(ask('hasattr(sys, \"marked_before\")'))",
    )
    assert said == ["False"]


def test_a_busy_worker_ends_with_a_driver_that_is_killed(tmp_path):
    kill = "f'os.kill({os.getpid()}, 9), __import__(\"time\").sleep(100)'"
    assert drive(tmp_path, f"ask({kill})", status=-9) == []


def test_a_process_that_a_users_code_forks_can_be_terminated_and_the_worker_goes_on(tmp_path):
    said = drive(
        tmp_path,
        "worker = ask('os.getpid()')",
        "print(ask('(p := sleeper(), p.terminate(), p.join(10), p.exitcode)[-1]'))",
        "print(ask('os.getpid()') == worker)",
    )
    assert said == ["-15", "True"]


def test_its_death_is_seen_though_a_process_that_it_forked_lives_on(tmp_path):
    said = drive(
        tmp_path,
        "signal.alarm(20)",
        "try: ask('sleeper(), os._exit(7)')",
        "except WorkerDied as death: print(death.status)",
    )
    assert said == ["7"]


def test_it_ends_with_a_killed_driver_though_a_process_that_the_driver_forked_lives_on(tmp_path):
    said = drive(
        tmp_path,
        "worker = psutil.Process(int(ask('os.getpid()')))",
        "worker.suspend()",
        "ended = os.pidfd_open(worker.pid)",
        "if os.fork(): os.kill(os.getpid(), 9)",
        "print(bool(select.select([ended], [], [], 10)[0]), flush=True)",
        "os._exit(0)",
        status=-9,
    )
    assert said == ["True"]
