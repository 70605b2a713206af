"""All that Twentyfold asks of git. Paths are relative to the folder it is asked in."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from twentyfold.errors import BadInput

_NAMELESS = {
    "GIT_AUTHOR_NAME": "Twentyfold",
    "GIT_AUTHOR_EMAIL": "twentyfold@localhost",
    "GIT_COMMITTER_NAME": "Twentyfold",
    "GIT_COMMITTER_EMAIL": "twentyfold@localhost",
}


@dataclass(frozen=True)
class Git:
    folder: Path

    def ask(self, *arguments: str) -> bytes | None:
        """What git prints, or None when it answers no."""
        done = self._call(arguments)
        return None if done.returncode else done.stdout

    def text(self, *arguments: str) -> str | None:
        said = self.ask(*arguments)
        return None if said is None else said.decode(errors="replace").rstrip("\n")

    def run(self, *arguments: str, text: str = "", env: Mapping[str, str] | None = None) -> bytes:
        done = self._call(arguments, text, env)
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise BadInput(f"{self.folder}: `git {arguments[0]}` failed: {said}")
        return done.stdout

    def ignores(self, path: str) -> bool:
        """`check-ignore` takes only literal paths, and refuses to be told so."""
        return self.ask("--no-literal-pathspecs", "check-ignore", "-q", "--", path) is not None

    def commit_of(self, ref: str) -> str | None:
        return self.text("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def read(self, commit: str, path: str) -> bytes | None:
        return self.ask("cat-file", "blob", f"{commit}:./{path}")

    def files(self, commit: str, paths: Sequence[str]) -> list[str]:
        """The files that a commit has at or under `paths`."""
        listed = self.run("ls-tree", "-r", "-z", "--name-only", commit, "--", *paths)
        return [os.fsdecode(name) for name in listed.split(b"\0") if name]

    def commit_only(self, paths: Sequence[str], message: str) -> None:
        """Commit these files if they changed. Whatever else is staged stays staged."""
        self.run("update-index", "--add", "--remove", "--", *paths)
        if self.ask("diff", "--cached", "--quiet", "--", *paths) is None:
            self.run(
                "commit", "--only", "--quiet", "-m", message, "--", *paths, env=self._identity()
            )

    def tag(self, name: str, message: str) -> None:
        """Tag HEAD. Git refuses if the tag exists."""
        self.run("tag", "-a", "--cleanup=verbatim", "-F-", name, text=message, env=self._identity())

    def merge(self, ref: str) -> None:
        """Merge into HEAD, or raise and leave it as it was."""
        try:
            self.run("merge", "--quiet", "--no-edit", "--ff", ref, env=self._identity())
        except BadInput:
            self.ask("merge", "--abort")
            raise

    def _identity(self) -> Mapping[str, str]:
        """A name to sign with where none is configured, as on most CI machines."""
        known = self.ask("var", "GIT_COMMITTER_IDENT") and self.ask("var", "GIT_AUTHOR_IDENT")
        return {} if known else _NAMELESS

    def _call(
        self, arguments: Sequence[str], text: str = "", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        command = ["git", "-C", str(self.folder), "--literal-pathspecs", *arguments]
        try:
            return subprocess.run(
                command, env={**os.environ, **(env or {})}, input=text.encode(), capture_output=True
            )
        except FileNotFoundError:
            return subprocess.CompletedProcess(command, 127, b"", b"git is not installed.")
