"""The pytest plug-in. Every test run loads this file, so it imports nothing until it is used."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from twentyfold.campaign.single_trial import Played
    from twentyfold.serve.agent_episode import AgentFunction


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("twentyfold_workspace", "The folder with params.yaml, from pytest's rootdir.")
    parser.getgroup("twentyfold").addoption(
        "--twentyfold-repeats",
        type=int,
        metavar="K",
        help="Play every task K times, whatever the test or params.yaml says.",
    )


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
    ) -> list[Played]:
        """Fail the test unless the agent passes the task in every one of `repeats` trials."""
        __tracebackhide__ = True
        from twentyfold.campaign.agents.settings import DEFAULT_TIMEOUT
        from twentyfold.campaign.api.assertion import play_k_times, shortfall
        from twentyfold.errors import TwentyfoldError

        forced = self._request.config.getoption("twentyfold_repeats")
        k, root = repeats if forced is None else forced, self._workspace(workspace)
        try:
            trials = play_k_times(root, task, agent, k, timeout or DEFAULT_TIMEOUT)
        except TwentyfoldError as error:
            raise error.with_traceback(None) from None  # Its message is all that helps.
        if text := shortfall(trials):
            raise AssertionError(text)
        return trials

    def _workspace(self, given: str | Path | None) -> Path:
        """The folder that is named, or the nearest one with a params.yaml above the test."""
        config = self._request.config
        if named := given or config.getini("twentyfold_workspace"):
            return config.rootpath / named
        above = (f for f in self._request.path.parents if (f / "params.yaml").is_file())
        return next(above, config.rootpath)


@pytest.fixture
def assert_passes(request: pytest.FixtureRequest) -> AssertPasses:
    """`assert_passes(task, agent, repeats=k)` fails unless the agent passes k times of k."""
    return AssertPasses(request)
