"""The pytest plug-in. Every test run loads this file, so it imports nothing until it is used."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from twentyfold.campaign.agents.single_trial import Played
    from twentyfold.serve.agent_episode import AgentFunction


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("twentyfold_workspace", "The folder with params.yaml, from pytest's rootdir.")
    parser.getgroup("twentyfold").addoption(
        "--twentyfold-repeats",
        type=int,
        metavar="K",
        help="Play every task K times, whatever the test or params.yaml says.",
    )


class _Unrewritten:
    """pytest would parse all of a plug-in's package again, to rewrite its `assert` statements."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("twentyfold.") else None


@cache
def _import_the_rest() -> None:
    sys.meta_path.insert(0, _Unrewritten())
    atexit.register(gc.freeze)  # pytest has collected by then, and Python would do it again.
    collects = gc.isenabled()
    gc.disable()  # Collections would take a third of the time, and free nothing.
    try:
        import_module("twentyfold.campaign.agents.api.assertion")
        import_module("twentyfold.sandbox.connection")
    finally:
        if not gc.get_freeze_count():
            gc.freeze()  # With the next line, this makes them old without walking them.
            gc.unfreeze()
        if collects:
            gc.enable()


@dataclass(frozen=True)
class AssertPasses:
    _request: pytest.FixtureRequest

    def __call__(
        self,
        task: str,
        agent: AgentFunction | str | None = None,
        *,
        repeats: int | None = None,
        workspace: str | Path | None = None,
        timeout: float | None = None,
        uses: list[str] | None = None,
    ) -> list[Played]:
        """Fail the test unless the agent passes the task in every one of `repeats` trials."""
        __tracebackhide__ = True
        _import_the_rest()
        from twentyfold.campaign.agents.api.assertion import play_k_times, shortfall
        from twentyfold.campaign.agents.settings import DEFAULT_TIMEOUT
        from twentyfold.errors import TwentyfoldError

        forced = self._request.config.getoption("twentyfold_repeats")
        k, root = repeats if forced is None else forced, self._workspace(workspace)
        try:
            trials = play_k_times(root, task, agent, k, timeout or DEFAULT_TIMEOUT, uses)
        except TwentyfoldError as error:
            raise error.with_traceback(None) from None  # Its message is all that helps.
        if text := shortfall(trials):
            raise AssertionError(text)
        return trials

    def _workspace(self, given: str | Path | None) -> Path:
        """The folder that is named, the nearest one above the test, or the project's only one."""
        config = self._request.config
        if named := given or config.getini("twentyfold_workspace"):
            return config.rootpath / named
        above = (f for f in self._request.path.parents if _is_a_workspace(f))
        below = [f for f in config.rootpath.iterdir() if _is_a_workspace(f)]
        if found := next(above, below[0] if len(below) == 1 else None):
            return found
        pytest.fail(
            "Twentyfold cannot tell which folder is the workspace. Set `twentyfold_workspace` in "
            "pytest's configuration, or make one with `twentyfold init evals`.",
            pytrace=False,
        )


def _is_a_workspace(folder: Path) -> bool:
    """A project that uses DVC has a params.yaml of its own."""
    from twentyfold.text.text_file import read_text

    # Unlike Path.is_file, this is false for a folder that we may not enter.
    return isfile(path := folder / "params.yaml") and "campaign" in read_text(path)  # noqa: PTH113


@pytest.fixture
def assert_passes(request: pytest.FixtureRequest) -> AssertPasses:
    """`assert_passes(task, agent, repeats=k)` fails unless the agent passes k times of k."""
    return AssertPasses(request)
