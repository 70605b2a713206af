"""Install a lock file and this checkout into the running environment, on all cores.

    .venv/bin/python install_locked.py requirements.txt

Pip does all the installing, so its configuration holds and it checks the hashes. This file needs
only the standard library.
"""

import compileall
import gc
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PACKAGES = Path(sysconfig.get_path("purelib"))
PIP = (sys.executable, "-m", "pip")
INSTALL = ("install", "--quiet", "--no-deps", "--no-compile")
AT_ONCE = 4
# Other packages' own tests are never imported, and a suite's code is always read from its source.
NOT_COMPILED = re.compile(r"site-packages/.*/tests/|/tasks/(builtin|native/scaffold)/")


def _name(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text.partition("==")[0]).lower()


def split(lock: str, installed: Collection[str]) -> tuple[list[str], list[str]]:
    """The lock's entries for packages that are there in some version, and those for new ones."""
    entries, names = re.split(r"\n(?=\S)", lock.strip()), set(map(_name, installed))
    present = [entry for entry in entries if _name(entry) in names]
    return present, [entry for entry in entries if _name(entry) not in names]


def _run(*command: str) -> None:
    if status := subprocess.run(command).returncode:
        sys.exit(status)


def _first_pip() -> Sequence[str]:
    """Python's own pip runs from its wheel. To install it, only to replace it, takes 4 seconds."""
    if not find_spec("pip"):
        bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
        for wheel in Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled).glob("pip-*.whl"):
            return sys.executable, str(wheel / "pip")
        # This says what to install, on a system that ships Python without pip.
        _run(sys.executable, "-m", "venv", sys.prefix)
    return PIP


def _pip_silently(arguments: Sequence[str]) -> bool:
    command = [*PIP, *INSTALL, "--no-input", *arguments]
    return not subprocess.run(command, capture_output=True).returncode


def install(lock: str, folder: Path) -> None:
    def listed(entries: Sequence[str], name: object) -> list[str]:
        (folder / f"{name}.txt").write_text("\n".join(entries))
        return ["--requirement", str(folder / f"{name}.txt")]

    present, new = split(lock, ["pip", *(package.name or "" for package in distributions())])
    # Alone, since an upgrade removes folders. It brings the locked pip, which reads an index
    # three times as fast as the one that comes with Python 3.11.
    _run(*_first_pip(), *INSTALL, *listed(present, "present"))
    write_bytecode(PACKAGES / "pip")  # Or each of those that start next would compile it.
    jobs = [listed(new[n::AT_ONCE], n) for n in range(min(AT_ONCE, len(new)))]
    jobs.append(["--editable", str(ROOT)])
    with ThreadPoolExecutor(len(jobs)) as pool:
        worked = list(pool.map(_pip_silently, jobs))
    for job, has_worked in zip(jobs, worked, strict=True):
        if not has_worked:  # Now pip can ask for a password, or say what is wrong.
            _run(*PIP, *INSTALL, *job)


def _compile(file: Path) -> None:
    """As pip does, pass over a file that is written for another version of Python."""
    with warnings.catch_warnings(action="ignore"):
        compileall.compile_file(file, rx=NOT_COMPILED, quiet=2)


def write_bytecode(*folders: Path) -> None:
    files = (file for folder in folders for file in folder.rglob("*.py"))
    with ProcessPoolExecutor(initializer=gc.disable) as pool:  # Compileall's takes one at a time.
        list(pool.map(_compile, files, chunksize=20))


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # A build starts its tools several times.
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(sys.argv[1]).read_text(), Path(scratch))
    # Where Python may not write it later, each start of a command would compile it again.
    if os.environ.get("PIP_COMPILE") != "false":
        floors = [path.resolve() for path in (ROOT / "twentyfold").iterdir() if path.is_symlink()]
        write_bytecode(PACKAGES, ROOT / "twentyfold", *floors)
