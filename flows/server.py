"""The Prefect server a flow reports to: the user's, or one of our own on a free loopback port.

Prefect's temporary server drops most task runs, cannot schedule, and outlives a killed parent.
"""

import os
import shutil
import socket
import sqlite3
import sys
import time
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.errors import BadInput, Stopped
from twentyfold.files import cache_folder, replacing
from twentyfold.sandbox import child_processes
from twentyfold.text.printable import note

QUIET = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1", "DVC_NO_ANALYTICS": "1"}
_CLIENT = {
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "0",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_CLIENT_MAX_RETRIES": "2",  # A server that has gone must not hold up the result.
}
_LOGS_ONLY_TO_THE_SERVER = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
_FOR_SCHEDULES = (
    *("SCHEDULER", "LATE_RUNS", "TRIGGERS", "FOREMAN", "REPOSSESSOR", "PAUSE_EXPIRATIONS"),
    *("CANCELLATION_CLEANUP", "CLEANUP_RECONCILER"),
)
"""Services that one run has no use for. As they start, they would compete for its database."""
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
        self._began = datetime.now(UTC)
        self._is_started = False

    def __enter__(self) -> "Server":
        self.start()
        return self

    def start(self) -> None:
        if self._is_started:
            return
        self._is_started = True
        logs = {} if "PREFECT_LOGGING_LEVEL" in os.environ else _LOGS_ONLY_TO_THE_SERVER
        for name, value in (QUIET | _CLIENT | logs).items():
            os.environ.setdefault(name, value)
        if self.is_ours:
            if profile := _profile_with_a_server():
                note(
                    f"The Prefect profile {profile!r} is not used. To report to its server, "
                    "set PREFECT_API_URL, and for Prefect Cloud PREFECT_API_KEY."
                )
            self._start_our_own()

    def _start_our_own(self) -> None:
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
            process = child_processes.spawn(
                [sys.executable, "-P", "-m", "twentyfold.flows.server_process", str(port.fileno())],
                pass_fds=[port.fileno()],
                env=os.environ | self._settings(),
                cwd=self._home,
                stdin=log,
                stdout=log,
                stderr=log,
            )
        self.callback(child_processes.end, process)

    def _settings(self) -> dict[str, str]:
        settings = {
            # From the folder that it runs in, whose path may not be fit for a URL.
            "DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
            "DATABASE_MIGRATE_ON_START": str(not self._ready_mark.exists()),
            "LOGGING_LEVEL": "WARNING",
            "REGISTER_BLOCKS_ON_START": "false",
            "UI_ENABLED": str(self._scheduler),
            "UI_STATIC_DIRECTORY": str(self._home / "ui"),
            "SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
            "SERVICES_DB_VACUUM_ENABLED": "events" if self._scheduler else ",",  # An empty list.
        }
        settings |= {f"SERVICES_{name}_ENABLED": str(self._scheduler) for name in _FOR_SCHEDULES}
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
        import httpx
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
            self.callback(_send_what_is_left)
            return
        try:
            with get_client(sync_client=True) as client:
                client.read_flows(limit=1)  # Unlike the health check, this needs the password.
        except httpx.HTTPError as error:
            status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 0
            if status in (401, 403):
                raise BadInput(
                    f"PREFECT_API_URL: the server refuses us ({status}). Set "
                    "PREFECT_API_AUTH_STRING to its USER:PASSWORD, or PREFECT_API_KEY to a key."
                ) from None
            raise Stopped(
                f"PREFECT_API_URL: the server does not answer ({status or type(error).__name__}). "
                "Start it, or unset the variable to use a server of Twentyfold's own."
            ) from None

    def hand_over(self, last_step: str) -> None:
        """A server learns of steps a moment later, and ours is about to be stopped."""
        if not self.is_ours:
            return
        import httpx
        from prefect import get_client
        from prefect.client.schemas.sorting import TaskRunSort

        deadline = time.monotonic() + _RECORDING_SECONDS
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
            while time.monotonic() < deadline:
                steps = client.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=1)
                ours = [step for step in steps if step.end_time and step.end_time > self._began]
                if ours and ours[0].name == last_step:
                    return
                time.sleep(0.03)


def _send_what_is_left() -> None:
    """Prefect would otherwise try at exit, when our server is gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=_RECORDING_SECONDS)
    EventsWorker.drain_all(timeout=_RECORDING_SECONDS)


def _profile_with_a_server() -> str | None:
    home = Path(os.environ.get("PREFECT_HOME") or Path.home() / ".prefect").expanduser()
    with suppress(OSError, ValueError, LookupError):
        path = Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml")
        profiles = tomllib.loads(path.read_text(encoding="utf-8"))
        name = os.environ.get("PREFECT_PROFILE") or profiles["active"]
        return name if profiles["profiles"][name].get("PREFECT_API_URL") else None
    return None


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
