"""The Prefect server a flow reports to: the user's, or one of our own on a free loopback port.

Prefect's temporary server drops most task runs, cannot schedule, and outlives a killed parent.
"""

import os
import shutil
import socket
import sqlite3
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from twentyfold.campaign.workspace import Workspace
from twentyfold.errors import Stopped
from twentyfold.sandbox import lifeline
from twentyfold.store.files import cache_folder, replacing

if TYPE_CHECKING:
    from prefect.states import State

QUIET = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1", "DVC_NO_ANALYTICS": "1"}
_CLIENT = {"PREFECT_LOGGING_LEVEL": "CRITICAL", "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "0"}
_START_SECONDS = 300
_RECORDING_SECONDS = 5


class Server(ExitStack):
    """Entering starts it without waiting, so that other start-up work overlaps with its own."""

    def __init__(self, workspace: Path, *, scheduler: bool = False) -> None:
        super().__init__()
        self._home = Workspace(workspace).state / "prefect"
        self._scheduler = scheduler
        self.url = os.environ.get("PREFECT_API_URL", "")
        self.is_ours = not self.url

    def __enter__(self) -> "Server":
        for name, value in (QUIET | _CLIENT).items():
            os.environ.setdefault(name, value)
        if self.is_ours:
            self._start()
        return self

    def _start(self) -> None:
        self._home.mkdir(exist_ok=True)
        if not any(self._home.glob("ready-*")):  # Killed while its tables were being made.
            for leftover in self._home.glob("prefect.db*"):
                leftover.unlink()
            with suppress(OSError):
                shutil.copy(self._empty_database, self._home / "prefect.db")
                self._ready_mark.touch()
        with socket.create_server(("127.0.0.1", 0)) as port, self._log.open("wb") as log:
            self.url = f"http://127.0.0.1:{port.getsockname()[1]}/api"
            bypass = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"]))
            shared = {"PREFECT_HOME": str(self._home), "PREFECT_API_URL": self.url}
            self.enter_context(_environment(shared | {"no_proxy": bypass}))
            process = lifeline.spawn(
                [sys.executable, "-P", "-m", "twentyfold.flows.server_process", str(port.fileno())],
                pass_fds=[port.fileno()],
                env=os.environ | self._settings(),
                cwd=self._home,
                stdin=log,
                stdout=log,
                stderr=log,
            )
        self.callback(lifeline.end, process)

    def _settings(self) -> dict[str, str]:
        database = f"sqlite+aiosqlite:///{self._home / 'prefect.db'}"
        settings = {
            "DATABASE_CONNECTION_URL": database,
            "DATABASE_MIGRATE_ON_START": str(not self._ready_mark.exists()),
            "LOGGING_LEVEL": "WARNING",
            "REGISTER_BLOCKS_ON_START": "false",
            "UI_ENABLED": str(self._scheduler),
            "UI_STATIC_DIRECTORY": str(self._home / "ui"),
            "SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
            "SERVICES_SCHEDULER_ENABLED": str(self._scheduler),
            "SERVICES_LATE_RUNS_ENABLED": str(self._scheduler),
            "SERVICES_TRIGGERS_ENABLED": str(self._scheduler),
        }
        return {f"PREFECT_SERVER_{name}": value for name, value in settings.items()}

    @property
    def _log(self) -> Path:
        return self._home / "server.log"

    @property
    def _ready_mark(self) -> Path:
        return self._home / f"ready-{version('prefect')}"

    @property
    def _empty_database(self) -> Path:
        """Making the tables is most of a first start, so new workspaces copy them from here."""
        return cache_folder() / f"prefect-{version('prefect')}.db"

    def _mark_ready(self) -> None:
        if not any(self._home.glob("ready-*")):
            with (
                suppress(OSError, sqlite3.Error),
                closing(sqlite3.connect(self._home / "prefect.db")) as database,
                replacing(self._empty_database) as file,
            ):
                file.write(database.serialize())
        self._ready_mark.touch()

    def connect(self) -> None:
        """Wait until it answers, and point this process's Prefect client at it."""
        from prefect import get_client
        from prefect.settings import PREFECT_API_URL, temporary_settings

        self.enter_context(temporary_settings({PREFECT_API_URL: self.url}))
        if self.is_ours:
            try:
                # The port has been listening from the start, so the request waits its turn.
                httpx.get(f"{self.url}/health", timeout=_START_SECONDS, trust_env=False)
            except httpx.HTTPError:
                raise Stopped(f"the Prefect server did not start. See {self._log}.") from None
            self._mark_ready()
            return
        with get_client(sync_client=True) as client:
            if problem := client.api_healthcheck():
                raise Stopped(
                    f"PREFECT_API_URL: the server does not answer ({type(problem).__name__}). "
                    "Start it, or unset the variable to use a server of Twentyfold's own."
                )

    def wait_until_recorded(self, state: "State[Any]", last_step: str) -> None:
        """A server learns of steps a moment later, and ours is about to be stopped."""
        from prefect import get_client
        from prefect.client.schemas.filters import FlowRunFilter
        from prefect.client.schemas.sorting import TaskRunSort

        deadline = time.monotonic() + _RECORDING_SECONDS
        run = FlowRunFilter.model_validate({"id": {"any_": [state.state_details.flow_run_id]}})
        with get_client(sync_client=True) as client:
            while self.is_ours and state.is_completed() and time.monotonic() < deadline:
                steps = client.read_task_runs(
                    flow_run_filter=run, sort=TaskRunSort.END_TIME_DESC, limit=1
                )
                if steps and steps[0].name == last_step and steps[0].end_time:
                    return
                time.sleep(0.1)


@contextmanager
def prefect_server(workspace: Path, *, scheduler: bool = False) -> Iterator[str]:
    """The URL of a server that is ready, with this process's client pointed at it."""
    with Server(workspace, scheduler=scheduler) as server:
        server.connect()
        yield server.url


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
