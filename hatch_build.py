"""Record in each built package the commit it came from, for the framework pin."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDERS = ("twentyfold", "cli", "flows", "campaign", "tasks", "judges", "pricing")


class RecordCommit(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install asks git itself, and a source archive already holds the record.
        if version == "editable" or not Path(self.root, ".git").exists():
            return
        record = {
            "commit": self._git("log", "-1", "--format=%H") or None,
            "modified": bool(self._git("status", "--porcelain")),
        }
        self._folder = tempfile.TemporaryDirectory()
        path = Path(self._folder.name, "build.json")
        path.write_text(json.dumps(record))
        build_data["force_include"][str(path)] = "twentyfold/build.json"

    def _git(self, *arguments: str) -> str:
        command = ["git", "-C", self.root, *arguments, "--", *FOLDERS]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
