import asyncio
import time
from contextlib import aclosing

import pytest

from tests.support.providers import Say, error, serve
from tests.support.providers.talking import HELLO, connect, in_order
from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm.client import Endpoints
from twentyfold.llm.settings import ModelSettings

pytestmark = pytest.mark.anyio


class Crowded:
    """Takes `room` requests at a time and rate-limits the rest."""

    def __init__(self, room):
        self.room, self.inside, self.crowds = room, [], []

    def __call__(self, seen):
        if len(self.inside) >= self.room:
            return error(seen.api, 429, "Too many at once")
        self.inside.append(seen)
        self.crowds.append(len(self.inside))
        time.sleep(0.05)
        self.inside.pop()
        return Say("Hi")


async def test_concurrency_backs_off_and_climbs_again_up_to_its_limit():
    provider, log = Crowded(room=4), []
    with serve(provider, sdk_types=False) as server:
        async with connect(server.settings(), concurrency=12) as chat:
            await asyncio.gather(*(chat.reply(HELLO, [], log) for _ in range(40)))
            provider.room = 100
            await asyncio.gather(*(chat.reply(HELLO, [], []) for _ in range(100)))
    assert 0 < sum(r.trouble is ErrorKind.RATE_LIMIT for r in log) < 40
    assert 8 < max(provider.crowds) <= 12


async def test_retry_after_holds_back_every_role_and_can_be_shared_between_processes():
    arrivals = []

    def limited_once(seen):
        arrivals.append(time.time())
        limit = error("chat", 429, "Wait", headers={"retry-after": "0.4"})
        return limit if len(arrivals) == 1 else Say("Hi")

    with serve(limited_once, sdk_types=False) as server:
        settings = ModelSettings(**server.settings())
        async with aclosing(Endpoints(4)) as here, aclosing(Endpoints(4)) as there:
            first = asyncio.create_task(here.chat(settings, "agent", "a").reply(HELLO, [], []))
            while not (pauses := here.pauses()) and not first.done():
                await asyncio.sleep(0.002)
            ((endpoint, until),) = pauses.items()
            there.pause(endpoint, until)
            others = [e.chat(settings, "user", "u").reply(HELLO, [], []) for e in (here, there)]
            await asyncio.gather(first, *others)
            assert here.pauses() == {}
    assert min(arrivals[1:]) >= until >= arrivals[0] + 0.4


async def test_a_pause_until_tomorrow_is_obeyed_but_not_sat_out():
    daily = error("chat", 429, "Daily limit", headers={"retry-after": "86400"})
    with serve(in_order(daily), sdk_types=False) as server:
        async with connect(server.settings()) as chat:
            for _ in range(3):
                with pytest.raises(TrialError, match="asked to wait 86,"):
                    await chat.reply(HELLO, [], [])
    assert len(server.requests) == 1
