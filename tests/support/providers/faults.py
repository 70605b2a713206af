"""Errors in each API's own shape, and seeded fault injection."""

import random
from collections import Counter

from tests.support.providers.exchange import DROP, HANG, Raw

KINDS = ("429", "500", "529", "error_in_200", "drop", "hang")


def error(api, status, message, code=None, headers=None):
    if api == "anthropic":
        body = {"type": "error", "error": {"type": code or "api_error", "message": message}}
    else:
        body = {"error": {"message": message, "type": "error", "param": None, "code": code}}
    return Raw(status, body, headers or {})


class Faults:
    """Fails a share of requests. `hang` lasts until the client's timeout, so make that short."""

    def __init__(self, rate, seed=0, kinds=KINDS):
        self._rate = rate
        self._kinds = kinds
        self._random = random.Random(seed)
        self.injected = Counter()

    def draw(self, api):
        if self._random.random() >= self._rate:
            return None
        kind = self._random.choice(self._kinds)
        self.injected[kind] += 1
        return {
            "429": error(api, 429, "Slow down", headers={"retry-after-ms": "5"}),
            "500": error(api, 500, "Internal error"),
            "529": error(api, 529, "Overloaded", "overloaded_error"),
            "error_in_200": error(api, 200, "The upstream provider failed", 502),
            "drop": DROP,
            "hang": HANG,
        }[kind]
