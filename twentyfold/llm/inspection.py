"""The one inspection that every reply passes, in every role, before anything is made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twentyfold.errors import ErrorKind
from twentyfold.llm import replies
from twentyfold.llm.answerer import AnswererCheck
from twentyfold.llm.apis import WIRES
from twentyfold.llm.apis.common import AT_LIMIT, Body
from twentyfold.llm.endings import Ending
from twentyfold.llm.freshness import FreshnessCheck
from twentyfold.llm.prompt_counts import check_prompt
from twentyfold.llm.provider_errors import ProviderError
from twentyfold.llm.respelling import IgnoredLimit, limit_in
from twentyfold.llm.settings import ModelSettings
from twentyfold.llm.unread import unread_parts
from twentyfold.records.messages import Message, Request, Tool

MOST_DISCARDS = 3
"""So many replies in a row from a cache or from another model stop the model."""
_DISCARDED = {
    ErrorKind.STORED_REPLY: "came from a gateway's cache, and went unused",
    ErrorKind.OTHER_MODEL: "came from another model, and went unused",
}


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message]
    tools: Sequence[Tool]
    body: Body
    """Both, as they are sent."""
    verbatim: bool = False
    """An own agent wrote all of `body`, so we do not put it in other words."""


@dataclass(frozen=True)
class Sent:
    prompt: Prompt
    fields: Body
    content: bytes


class Inspection:
    """For one model in one role. It learns from each reply what to expect of the next."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._wire = WIRES[settings.api]
        self._answerer = AnswererCheck(settings)
        self.freshness = FreshnessCheck()
        self._discards = 0
        self.has_replied = False
        spellings = {"max_tokens", "max_completion_tokens"}
        self.may_respell_limit = not spellings & settings.extra_body.keys()

    def passed(
        self, sent: Sent, headers: Mapping[str, str], reply: Body, request: Request
    ) -> Body | None:
        """The part of a reply to keep, or None if it holds no message. Raises if it cannot stand.

        `request` has the reply's usage already, and gains notes on what was odd.
        """
        wire, prompt = self._wire, sent.prompt
        self._check_origin(sent, headers, reply, request)
        ending = replies.check_ending(wire, request, reply)
        if not (raw := wire.raw(reply)):
            return None
        self.has_replied = True
        if self._settings.check_prompt_counts:
            check_prompt(prompt.messages, prompt.tools, request, raw)
        if self._used_the_whole_limit(sent.fields, request):
            raw[AT_LIMIT] = True
            if ending in (Ending.FINISHED, Ending.UNKNOWN):
                ending = Ending.CUT_OFF
                request.notes += (replies.AT_THE_LIMIT,)
        message = wire.message(raw)
        request.notes += tuple(unread_parts(reply, message, prompt.tools))
        replies.check_content(wire, request, message, ending)
        return raw

    def _check_origin(
        self, sent: Sent, headers: Mapping[str, str], reply: Body, request: Request
    ) -> None:
        bypass = self.freshness.bypass
        try:
            self.freshness.check(sent.content, headers, reply)
            self._answerer.check(request.model, headers)
        except ProviderError as error:
            request.notes += (_DISCARDED[error.kind],)
            from_cache = error.kind is ErrorKind.STORED_REPLY
            if from_cache and error.retry:
                request.usage = request.billed_usd = None  # They are those of the first draw.
            # Requests that left before we knew to bypass the cache say nothing new.
            if not (from_cache and bypass and "cache" not in sent.fields):
                self._discards += 1
            error.retry &= self._discards < MOST_DISCARDS
            raise
        self._discards = 0

    def _used_the_whole_limit(self, options: Body, request: Request) -> bool:
        """Some servers close a half-written call, and say that the model finished it."""
        limit, usage = limit_in(options), request.usage
        if not (limit and usage):
            return False
        if usage.output > limit and "max_completion_tokens" in options and self.may_respell_limit:
            request.notes += ("ran past `max_completion_tokens`, and went unused",)
            raise IgnoredLimit(ErrorKind.WRONG_SETTING, "the server ignores the output limit")
        return limit in (usage.output, usage.output + usage.reasoning)
