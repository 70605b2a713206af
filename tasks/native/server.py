"""Start a domain's own MCP server for one trial."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from twentyfold import bundle
from twentyfold.sandbox.sql_state import as_json
from twentyfold.secrets import handed_on
from twentyfold.tasks.native.format import ServerSettings
from twentyfold.text.yaml_file import YamlFile

if TYPE_CHECKING:
    from twentyfold.sandbox.connection import Connection

# The rest of our environment may hold model keys, or the address of the real database.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR", "JAVA_HOME")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_OF_THE_TRIAL = re.compile(r"DATABASE_(URL|PATH)|PG(HOST|PORT|USER|PASSWORD|DATABASE)")


class OwnServer:
    def __init__(self, settings: ServerSettings, document: YamlFile, python: str) -> None:
        self.settings = settings
        self._document = document
        self._folder = document.path.parent
        self._python = python
        for name in filter(_OF_THE_TRIAL.fullmatch, settings.env):
            problem = "this is set for each trial, to that trial's database. Remove it."
            raise document.error(["server", "env", name], problem)

    def sources(self) -> dict[str, str]:
        """Hashes of its declared sources, and of the files that its command names."""
        named = [word for word in self.settings.command if not Path(word).is_absolute()]
        files = [word for word in named if os.path.isfile(self._folder / word)]  # noqa: PTH113
        hashes: dict[str, str] = {}
        for index, source in enumerate([*self.settings.sources, *files]):
            path, name = self._folder / source, os.path.normpath(source)
            if path.is_dir():
                hashes |= {f"{name}/{k}": v for k, v in bundle.hash_files(path).items()}
            elif path.is_file():
                hashes[name] = bundle.hash_file(path)
            else:
                problem = f"{path} does not exist. Give a path from the domain's folder."
                raise self._document.error(["server", "sources", index], problem)
        return hashes

    def start(
        self, name: str, database: Mapping[str, str], clock: datetime | None, timeout: float
    ) -> AbstractAsyncContextManager["Connection"]:
        given = {**database, "TWENTYFOLD_NOW": as_json(clock or datetime.now(UTC))}

        def value(found: re.Match[str]) -> str:
            if found[1] in given:
                return given[found[1]]
            if _OF_THE_TRIAL.fullmatch(found[1]):  # Never ours, which may lead to real data.
                problem = f"{found[0]} has no value on this back end. Use ${{DATABASE_URL}}."
                raise self._document.error(["server"], problem)
            if found[1] == "PYTHON":
                return self._python
            return handed_on(found[1], f"{self._document.path}: server")

        env = {key: os.environ[key] for key in _INHERITED if key in os.environ} | {"TZ": "UTC"}
        env |= {key: _VARIABLE.sub(value, text) for key, text in self.settings.env.items()}
        command = [_VARIABLE.sub(value, word) for word in self.settings.command]
        from twentyfold.sandbox.connection import spawned  # Reading a suite does not need MCP.

        return spawned(command, env | given, self._folder, name, timeout)
