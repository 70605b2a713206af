import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.update(PREFECT_SERVER_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1", DVC_NO_ANALYTICS="1")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def _prefect_url(tmp_path_factory):
    from flows.prefect_server import Server

    with Server(tmp_path_factory.mktemp("prefect")) as server:
        server.connect()
        yield server.url


@pytest.fixture
def prefect_api(_prefect_url, monkeypatch):
    """One real Prefect server for the session, since each takes many seconds to start."""
    monkeypatch.setenv("PREFECT_API_URL", _prefect_url)
    return _prefect_url
