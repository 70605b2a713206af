"""`reproduce --pinned`: install the commit of Twentyfold that made a result, and let it replay."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from twentyfold.campaign.framework import ROOT
from twentyfold.campaign.publishing.published import checked_out
from twentyfold.errors import BadInput, Stopped
from twentyfold.git import Git
from twentyfold.pins import Pins
from twentyfold.report.text import note
from twentyfold.store.files import cache_folder, read_json
from twentyfold.store.results import Results


def run_pinned(workspace: Path, ref: str, repository: str | None, arguments: list[str]) -> int:
    with checked_out(workspace, ref, files=()) as folder:
        pin = read_json(Results(folder / "results").pins_path, Pins).framework
    if pin.modified or not re.fullmatch("[0-9a-f]{40,64}", pin.commit or ""):
        raise BadInput(
            f"{ref} was made by a Twentyfold that is no commit as it stands. Leave out --pinned."
        )
    commit = str(pin.commit)
    home = cache_folder() / "pinned" / commit
    if not (home / "installed").exists():
        local = [
            str(r) for r in (workspace, ROOT) if Git(r).text("cat-file", "-e", commit) is not None
        ]
        source = repository or next(iter(local), pin.origin)
        if source is None:
            raise BadInput(f"{ref}: say which git repository has {commit}, with --framework.")
        _install(source, commit, home)
    program = home / "venv" / "bin" / "twentyfold"
    return subprocess.run([program, "reproduce", *arguments, "--", ref]).returncode


def _install(source: str, commit: str, home: Path) -> None:
    note(f"Installing Twentyfold {commit[:12]} from {source} into {home}")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    code = home / "source"
    cloned = Git(Path.cwd()).text("clone", "--quiet", "--no-checkout", "--", source, str(code))
    if cloned is None or Git(code).text("checkout", "--quiet", commit) is None:
        raise BadInput(f"{source} is no git repository with {commit}. Name one with --framework.")
    pip = [str(home / "venv" / "bin" / "python"), "-m", "pip", "install", "--quiet"]
    for command in (
        [sys.executable, "-P", "-m", "venv", str(home / "venv")],
        [*pip, "--no-deps", "-r", str(code / "requirements.txt")],
        [*pip, "--no-deps", str(code)],
    ):
        if subprocess.run(command, stdout=sys.stderr, cwd=home).returncode:
            raise Stopped(f"installing the pinned Twentyfold failed at `{' '.join(command)}`.")
    (home / "installed").touch()
