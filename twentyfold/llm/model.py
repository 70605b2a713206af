"""A model behind an HTTP API, in one role: requests, retries, and a log of every attempt."""

import asyncio
from collections.abc import Sequence

import httpx
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    wait_exponential,
    wait_random_exponential,
)

from twentyfold.error_policy import NOT_A_FRESH_DRAW, POLICY
from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm import clouds, payload, replies
from twentyfold.llm.apis import WIRES
from twentyfold.llm.apis.common import Body
from twentyfold.llm.caching.hints import CacheHints
from twentyfold.llm.connections import Connections
from twentyfold.llm.credentials import Credentials
from twentyfold.llm.endpoint import Endpoint
from twentyfold.llm.history import without_the_agent
from twentyfold.llm.inspection import MOST_DISCARDS, Inspection, Prompt, Sent
from twentyfold.llm.layout import layout_of
from twentyfold.llm.payload import as_dict
from twentyfold.llm.provider_errors import (
    Filtered,
    ProviderError,
    Unreadable,
    clean,
    error_in,
    is_plain_refusal,
    names_a_field,
    names_output_limit,
)
from twentyfold.llm.receipt import note_receipt
from twentyfold.llm.respelling import less_room, respelled
from twentyfold.llm.service_tier import flex_is_busy, flex_is_not_offered
from twentyfold.llm.settings import ModelSettings
from twentyfold.records.ledger import Exchange, Recorder
from twentyfold.records.messages import Message, Request, Role, Tool
from twentyfold.records.trial import agent_has_spoken

ATTEMPTS_WHEN_UNREACHABLE = 3
TRIES_FOR_WORDS = 3
"""How often the user or the judge is asked when its reply cannot be used."""
REASONING_WAY_OUT = (
    "Signed reasoning is bound to one organisation or Azure resource, "
    "so have `base_url` and `api_key_env` lead to only one."
)
WAYS_OUT = {
    ErrorKind.WRONG_KEY: "Check `api_key_env` and the key in it.",
    ErrorKind.UNKNOWN_MODEL: "Check `model`, `base_url` and `api`.",
    ErrorKind.EMPTY_WALLET: "Add credit or raise the account's limit, then run again.",
    ErrorKind.WRONG_SETTING: "Change the model's settings to fit; null leaves one out.",
    ErrorKind.STORED_REPLY: "Each trial needs its own draw, so switch off the gateway's response "
    "cache for this model. LiteLLM also takes `extra_body: {cache: {no-cache: true}}`.",
    ErrorKind.REASONING_REFUSED: REASONING_WAY_OUT,
    ErrorKind.UNREACHABLE: "Check `base_url`, and that the server is running.",
}


def _as_a_setting(refusal: ProviderError, request: Request) -> ProviderError:
    request.trouble = ErrorKind.WRONG_SETTING
    return ProviderError(ErrorKind.WRONG_SETTING, refusal.message)


class HttpChat:
    is_under_uses = False
    """An own agent calls this model, so each request says which model it is to be priced as."""

    def __init__(
        self,
        settings: ModelSettings,
        role: Role,
        place: str,
        url: httpx.URL,
        endpoint: Endpoint,
        connections: Connections,
        recorder: Recorder,
    ) -> None:
        self._recorder = recorder
        self._settings = settings
        self._role = role
        self._place = place
        self._url = url
        self._endpoint = endpoint
        self._connections = connections
        self._credentials = Credentials(settings, place)
        self._hints = CacheHints(settings, role)
        self._wire = WIRES[settings.api]
        self._layout = layout_of(settings)
        self._respelled: Body = {}
        self._tier = settings.service_tier
        self._inspection = Inspection(settings)
        self._stopped: TrialError | None = None

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        offered = self._layout.tools(self._settings, tools)
        body = self._conversation(messages)
        if tools:
            body["tools"] = offered.encoded
        prompt, tries = Prompt(messages, tools, body), 0
        while True:
            try:
                return replies.message_of(self._wire, await self._answer(prompt, log), offered)
            except ProviderError as error:
                goes_on, tries = POLICY[error.kind].goes_on, tries + 1
                needs_words = self._role in ("user", "approver")
                if goes_on and (not needs_words or self._layout.takes_any_reply):
                    return replies.left_by(self._wire, error, offered)
                if self._may_be_a_setting(error):
                    raise self._error(await self._cause_of(error, messages, body, log)) from None
                # The agent is never asked twice. The others are only there to serve its trial.
                if self._role == "agent" or not (goes_on or isinstance(error, Filtered)):
                    raise self._error(error) from None
                if tries >= TRIES_FOR_WORDS:
                    kind = ErrorKind.BROKEN_USER if goes_on else error.kind
                    raise self._error(
                        ProviderError(kind, f"asked {tries} times, and {error}")
                    ) from None

    def _may_be_a_setting(self, error: ProviderError) -> bool:
        return not self._inspection.has_replied and is_plain_refusal(error)

    async def _cause_of(
        self, refusal: ProviderError, messages: Sequence[Message], body: Body, log: list[Request]
    ) -> ProviderError:
        """A refusal by a model that has never replied is a wrong setting, if no agent caused it."""
        if self._role == "agent":
            # A continued trial begins in the middle of its conversation.
            fields = self._options_for(body, self._tier).keys() - {"model"}
            if agent_has_spoken(messages) and not names_a_field(refusal, fields):
                return refusal
            return _as_a_setting(refusal, log[-1])
        # Even the first request to the user or the judge holds what the agent wrote.
        try:
            harmless = without_the_agent(messages)
            await self._answer(Prompt(harmless, (), body | self._conversation(harmless)), log)
        except ProviderError as error:
            if self._may_be_a_setting(error):
                return _as_a_setting(error, log[-1])
            if not POLICY[error.kind].goes_on:
                return error
        return refusal

    def _conversation(self, messages: Sequence[Message]) -> Body:
        return self._layout.conversation(self._settings, messages)

    async def _answer(self, prompt: Prompt, log: list[Request]) -> Body:
        answers = self._endpoint.answers
        # Half of each wait is fixed and half is random, so that retries spread out.
        half = self._settings.retry.first_wait / 2, self._settings.retry.max_wait / 2
        retrying = AsyncRetrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, ProviderError) and error.retry
            ),
            stop=self._gives_up,
            wait=wait_exponential(*half) + wait_random_exponential(*half),
            sleep=asyncio.sleep,
            reraise=True,
        )
        try:
            raw: Body = await retrying(self._attempt, prompt, log)
        except ProviderError as error:
            if error.retry and self._endpoint.answers == answers:
                self._endpoint.down = error
            raise
        return raw

    def _error(self, error: ProviderError) -> TrialError:
        said = f"{self._place}: {self._settings.model} at {self._settings.base_url}: {error}"
        told = TrialError(error.kind, f"{said.rstrip('.')}. {WAYS_OUT.get(error.kind, '')}".strip())
        # Reasoning from an earlier run may be all that is refused. The trial's log knows.
        if POLICY[error.kind].stops_model and error.kind is not ErrorKind.REASONING_REFUSED:
            told = self._stopped = self._stopped or told
        return TrialError(told.kind, told.message)

    def _gives_up(self, state: RetryCallState) -> bool:
        retry, attempts = self._settings.retry, state.attempt_number
        error = state.outcome.exception() if state.outcome else None
        unreachable = isinstance(error, ProviderError) and error.kind is ErrorKind.UNREACHABLE
        if isinstance(error, ProviderError) and error.kind in NOT_A_FRESH_DRAW:
            return attempts > MOST_DISCARDS
        return (
            self._endpoint.down is not None
            or attempts >= retry.max_attempts
            or (unreachable and attempts >= ATTEMPTS_WHEN_UNREACHABLE)
            or (state.seconds_since_start or 0) + state.upcoming_sleep > retry.give_up_after
        )

    def _check_not_stopped(self) -> None:
        if self._stopped:
            raise TrialError(self._stopped.kind, self._stopped.message)

    async def _attempt(self, prompt: Prompt, log: list[Request]) -> Body:
        self._check_not_stopped()
        async with self._endpoint.slot(self._settings.retry.give_up_after):
            self._check_not_stopped()
            tier, room = self._tier, Body()
            while True:
                sent, routing = self._as_sent(prompt, tier, room)
                try:
                    return await self._exchange(prompt, sent, routing, log)
                except ProviderError as error:
                    if tier == "flex" and flex_is_not_offered(error):
                        tier = self._tier = None
                    elif tier == "flex" and flex_is_busy(error):
                        tier = None
                    elif prompt.verbatim:
                        raise
                    elif less := less_room(self._settings, error, sent):
                        room = less
                        if not self._inspection.has_replied:  # Later, only this prompt is long.
                            self._respelled |= less
                    elif not (self._hints.drop_refused(error, sent) or self._respell(error, sent)):
                        raise

    def _as_sent(self, prompt: Prompt, tier: str | None, room: Body) -> tuple[Body, dict[str, str]]:
        return self._hints.added_to(self._options_for(prompt.body, tier) | room | prompt.body)

    def _options_for(self, body: Body, tier: str | None) -> Body:
        options = self._layout.options(self._settings, with_tools="tools" in body)
        options |= {"service_tier": tier} if tier else {}
        options |= self._inspection.freshness.bypass
        return payload.merged(options, self._respelled | self._settings.extra_body)

    def _respell(self, error: ProviderError, sent: Body) -> bool:
        changes = respelled(self._settings, error, sent)
        # A field that was given up for another never comes back, or the two would alternate.
        if any(self._respelled.get(name, 0) is None and new for name, new in changes.items()):
            return False
        self._respelled |= changes
        if changes.get("max_completion_tokens"):
            self._inspection.may_respell_limit = False
        return bool(changes)

    async def _exchange(
        self, prompt: Prompt, sent: Body, routing: dict[str, str], log: list[Request]
    ) -> Body:
        content = payload.dumps(clouds.as_sent(self._settings, sent))
        headers = routing | await self._credentials.headers(str(self._url), content)
        # Logged first, so that an attempt cut short by Ctrl-C is counted too.
        request = Request(role=self._role, trouble=ErrorKind.NO_ANSWER)
        request.uses = self._settings.model if self.is_under_uses else None
        exchange = Exchange(self._place, request, len(content))
        async with self._recorder(exchange):
            log.append(request)
            return await self._send(exchange, headers, content, Sent(prompt, sent, content))

    async def _send(
        self, exchange: Exchange, headers: dict[str, str], content: bytes, sent: Sent
    ) -> Body:
        request = exchange.request
        try:
            response = await self._endpoint.post(
                self._connections, self._url, headers, content, self._settings.timeout
            )
            raw = self._read(response, exchange, sent)
        except ProviderError as error:
            # An empty reply is still a reply, which must say what it cost.
            request.trouble = None if error.kind is ErrorKind.EMPTY_REPLY else error.kind
            if isinstance(error, Unreadable):
                request.trouble = ErrorKind.NO_ANSWER
            if error.kind is ErrorKind.MALFORMED_CALL:
                request.notes += (replies.UNREAD_CALL,)
            if not POLICY[error.kind].retry:
                self._endpoint.answered()
            raise
        request.trouble = None
        self._endpoint.answered()
        return raw

    def _read(self, response: httpx.Response, exchange: Exchange, sent: Sent) -> Body:
        status, given = response.status_code, payload.loads(response.content)
        reply, wire = as_dict(given), self._wire
        request = exchange.request
        note_receipt(exchange, response.headers, given)
        request.status = status if status >= 300 else None
        replies.account(wire, request, reply, sent.fields, self._settings)
        if error := error_in(status, response.headers, given, response.content):
            raise self._blamed(error)
        if raw := self._inspection.passed(sent, response.headers, reply, request):
            return raw
        if "text/event-stream" in response.headers.get("content-type", ""):
            raise Unreadable("the server streams its reply, though it was asked not to")
        problem = f"not a reply of the `{self._settings.api}` API: {clean(response.text)[:100]!r}"
        if not self._inspection.has_replied and "html" in response.headers.get("content-type", ""):
            raise ProviderError(ErrorKind.UNKNOWN_MODEL, problem)
        raise ProviderError(ErrorKind.NO_ANSWER, problem)

    def _blamed(self, error: ProviderError) -> ProviderError:
        """A refusal as a wrong setting, where that is its cause."""
        if error.kind is ErrorKind.UNKNOWN_MODEL and self._inspection.has_replied:
            return ProviderError(ErrorKind.MODEL_OUTAGE, error.message)  # As during a deployment.
        if names_output_limit(error, self._settings.max_output_tokens):
            said = f"`max_output_tokens` takes over half of the model's window. {error}"
            return ProviderError(ErrorKind.WRONG_SETTING, said)
        return error
