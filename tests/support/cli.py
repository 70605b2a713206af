"""Run the installed `twentyfold` program as a user would."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


def environment(**more):
    return os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | more


def twentyfold(root, *arguments, status=0, stdin="", program="twentyfold", **env):
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=root,
        env=environment(**env),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def start(root, *arguments, **env):
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [BIN / "twentyfold", *arguments], cwd=root, env=environment(**env), **output
    )


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def processes_in(folder):
    """Live processes, other than this one, whose working directory is under a folder."""
    found = []
    for process in psutil.process_iter(["cwd", "status"]):
        cwd, alive = process.info["cwd"], process.info["status"] != psutil.STATUS_ZOMBIE
        if alive and cwd and Path(cwd).is_relative_to(folder) and process.pid != os.getpid():
            found.append(process)
    return found
