import pytest

from tests.support import native, thinkingbox
from tests.support.lockers import lockers


@pytest.fixture(scope="module", params=["sqlite", "forked server"])
async def suite(request, tmp_path_factory):
    """One task, the same on both: charge a fee, then free the locker."""
    folder = tmp_path_factory.mktemp("lockers")
    if request.param == "sqlite":
        opening = native.loaded(lockers(folder))
    else:
        root = thinkingbox.checkout(folder)
        server = root / "servers/kiosk/server.py"
        thinkingbox.edit(server, ', "times": times}', "}")
        opening = thinkingbox.loaded(root, tasks=["late_pickup"])
    async with opening as loaded:
        yield loaded
