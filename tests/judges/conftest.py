import pytest

from tests.support.ledger import write_suite
from twentyfold.suite import SuiteSettings
from twentyfold.tasks import native


@pytest.fixture
async def ledger(tmp_path):
    """Loads the ledger suite with the given task, and closes it afterwards."""
    suites = []

    def load(task, tables=None, **domain):
        folder = write_suite(tmp_path / str(len(suites)), {"task": task}, tables, **domain)
        suites.append(native.load(SuiteSettings(path=str(folder)), tmp_path))
        return suites[-1]

    yield load
    for suite in suites:
        await suite.aclose()
