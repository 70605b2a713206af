"""The suite and the scripted models of the rough campaign, one model on each API.

What a model says depends only on the conversation, so verdicts do not depend on the order of
requests. Trouble that must leave no mark on a verdict strikes the first time a request is seen.
"""

import json
import re
import threading
from collections import Counter
from pathlib import Path

from tests.support.providers import APIS, HANG, Raw, Say, error
from tests.support.providers.server import TOKENS
from twentyfold.variants import verify

SUITE = Path(__file__).parent
MODELS = {"claude": "anthropic", "gpt": "responses", "kimi": "chat"}
TASKS = ("desk/t1", "desk/t2", "desk/t3", "desk/t4")
FAILS = ("kimi", "desk/t4")
BILLED_USD = 0.001


class RoughModels:
    """A `decide` for the test server."""

    def __init__(self):
        self.paid = Counter()
        """By model, the replies that carried usage."""
        self.blocked = threading.Event()
        self.block_at = None
        """From this many paid replies on, requests wait until the client leaves."""
        self._seen = set()
        self._lock = threading.Lock()

    def __call__(self, seen):
        model = seen.body["model"]
        with self._lock:
            if self.block_at is not None and self.paid.total() >= self.block_at:
                self.blocked.set()
                return HANG
            is_new = (key := json.dumps(seen.body)) not in self._seen
            self._seen.add(key)
            reply = {"user": _user, "judge": _judge}.get(model, _agent)(seen, is_new)
            self.paid[model] += reply.status == 200
        return reply


def _written(seen, say, finish=None, **usage):
    body = APIS[seen.api].write(seen, say, TOKENS) | {"model": seen.body["model"]}
    body["usage"] |= usage
    if seen.api == "chat":  # As Kimi counts, behind a gateway that says what it billed.
        cached = body["usage"]["prompt_tokens_details"].pop("cached_tokens")
        body["usage"] |= {"cached_tokens": cached, "cost": BILLED_USD}
        body["choices"][0] |= {"finish_reason": finish} if finish else {}
    return Raw(200, body)


def _user(seen, is_new):
    ticket = re.search(r"T-\d", seen.system)[0]
    if is_new:
        return _written(seen, Say(cut_off=True))
    return _written(seen, Say(f"ASIDE: my brief says more.</think>It is {ticket}."))


def _judge(seen, is_new):
    return _written(seen, Say("Yes"))


def _agent(seen, is_new):
    task, last = f"desk/t{seen.turns[0].text[-2]}", seen.turns[-1]
    find = next(name for name in seen.tools if name.startswith("tickets"))
    if seen.api == "chat" and is_new and seen.step == 1:
        return _written(seen, Say("Let me"), "abort")
    if seen.step == 0:
        return _opening(seen, task)
    told = " ".join(turn.text for turn in seen.turns if turn.role == "user")
    if not (ticket := re.search(r"T-\d", told)):
        return _written(seen, Say("Which ticket?"))
    if last.text.startswith(verify.OPENING):
        return _written(seen, Say("It is refunded. <DONE>"))
    if last.role == "user":
        (name,) = seen.tools[find]["required"]
        return _written(seen, Say(calls=[(find, {name: f"id eq '{ticket[0]}'"})]))
    if last.text.startswith("Paid: "):
        amount = "1" if (seen.body["model"], task) == FAILS else last.text.removeprefix("Paid: ")
        return _written(seen, Say(calls=[("refund", {"id": ticket[0], "amount": amount})]))
    assert "Refunded." in last.text
    return _written(seen, Say("It is refunded. <DONE>"))


def _opening(seen, task):
    """Each task begins with another oddity."""
    if task == "desk/t1":
        return _written(seen, Say("ASIDE: who is this?</think>Which ticket?"), warm_tokens=7)
    if task == "desk/t2":
        return _written(seen, Say())
    if task == "desk/t3" and seen.api == "chat":
        return error(seen.api, 500, "error parsing tool call: raw='{'")
    return _written(seen, Say(calls=[("refund", '{"id": "T')], cut_off=True))
