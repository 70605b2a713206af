"""The programs that we are measured beside. Each is installed once, and kept in .venv-bench."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / ".venv-bench"
INSPECT = ("inspect-ai==0.3.299", "openai==3.76.1")


def commit_of(ref: str, repository: Path = ROOT) -> str:
    command = ["git", "rev-parse", "--short", "--verify", "--quiet", f"{ref}^{{commit}}"]
    found = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    if found.returncode:
        sys.exit(f"{repository} has no commit {ref}. Fetch it, or name another with --beside.")
    return found.stdout.strip()


def clone(commit: str, folder: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=folder, check=True)


def earlier_checkout(ref: str) -> Path:
    """With the packages of its own lock file, installed by its own Makefile."""
    if (Path(ref) / ".venv").is_dir():
        return Path(ref).resolve()
    folder = KEPT / commit_of(ref)
    if not folder.exists():
        clone(commit_of(ref), folder)
    subprocess.run(["make", "--silent", ".venv/dev"], cwd=folder, check=True)
    return folder


def inspect_program() -> Path:
    folder = KEPT / INSPECT[0].replace("==", "-")
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "--quiet", *INSPECT], check=True)
        (folder / "installed").touch()
    return folder / "bin/inspect"
