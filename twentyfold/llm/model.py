"""A model behind an HTTP API, in one role: requests, retries, and a log of every attempt."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal

import httpx
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    wait_exponential,
    wait_random_exponential,
)

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm import payload
from twentyfold.llm.apis import WIRES
from twentyfold.llm.apis.common import RENAMED, Body
from twentyfold.llm.connections import Connections
from twentyfold.llm.credentials import Credentials
from twentyfold.llm.endpoint import Endpoint
from twentyfold.llm.faults import Fault, blames, clean, fault_in
from twentyfold.llm.history import sendable
from twentyfold.llm.payload import as_dict, as_text
from twentyfold.llm.policy import POLICY
from twentyfold.llm.service_tier import flex_is_busy, flex_is_not_offered, served_on
from twentyfold.llm.settings import ModelSettings
from twentyfold.llm.toolset import Toolset, toolset
from twentyfold.messages import Message, Request, Role, Tool

ATTEMPTS_WHEN_UNREACHABLE = 3
WAYS_OUT = {
    ErrorKind.WRONG_KEY: "Check `api_key_env` and the key in it.",
    ErrorKind.UNKNOWN_MODEL: "Check `model`, `base_url` and `api`.",
    ErrorKind.EMPTY_WALLET: "Add credit or raise the account's limit, then run again.",
    ErrorKind.WRONG_SETTING: "Change that setting; null leaves one out.",
    ErrorKind.UNREACHABLE: "Check `base_url`, and that the server is running.",
}


def toolset_for(settings: ModelSettings, tools: Sequence[Tool]) -> Toolset:
    gemini = settings.host.endswith("googleapis.com") or "gemini" in settings.model
    return toolset(tools, WIRES[settings.api].tool, gemini=gemini)


class HttpChat:
    def __init__(
        self,
        settings: ModelSettings,
        role: Role,
        place: str,
        url: httpx.URL,
        endpoint: Endpoint,
        connections: Connections,
    ) -> None:
        self._settings = settings
        self._role = role
        self._place = place
        self._url = url
        self._endpoint = endpoint
        self._connections = connections
        self._credentials = Credentials(settings, place)
        self._wire = WIRES[settings.api]
        self._respelled: Body = {}
        self._tier = settings.service_tier
        self._has_replied = False
        self._stopped: TrialError | None = None

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        offered = toolset_for(self._settings, tools)
        body = self._wire.conversation(*sendable(messages))
        if tools:
            body["tools"] = offered.encoded
        answers = self._endpoint.answers
        # Half of each wait is fixed and half is random, so that retries spread out.
        half = self._settings.retry.first_wait / 2, self._settings.retry.max_wait / 2
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.retry),
            stop=self._gives_up,
            wait=wait_exponential(*half) + wait_random_exponential(*half),
            sleep=asyncio.sleep,
            reraise=True,
        )
        try:
            raw: Body = await retrying(self._attempt, body, log)
        except Fault as fault:
            if fault.kind is ErrorKind.MALFORMED_CALL:
                return Message(role="assistant")  # The server kept the bad call to itself.
            if fault.retry and self._endpoint.answers == answers:
                self._endpoint.down = fault
            raise self._error(fault) from None
        if offered.real_names:
            raw[RENAMED] = offered.real_names
        return self._wire.message(raw)

    def _error(self, fault: Fault) -> TrialError:
        said = f"{self._place}: {self._settings.model} at {self._settings.base_url}: {fault}"
        error = TrialError(
            fault.kind, f"{said.rstrip('.')}. {WAYS_OUT.get(fault.kind, '')}".strip()
        )
        if POLICY[fault.kind].stops_model:
            error = self._stopped = self._stopped or error
        return TrialError(error.kind, error.message)

    def _gives_up(self, state: RetryCallState) -> bool:
        retry, attempts = self._settings.retry, state.attempt_number
        fault = state.outcome.exception() if state.outcome else None
        unreachable = isinstance(fault, Fault) and fault.kind is ErrorKind.UNREACHABLE
        return (
            self._endpoint.down is not None
            or attempts >= retry.max_attempts
            or (unreachable and attempts >= ATTEMPTS_WHEN_UNREACHABLE)
            or (state.seconds_since_start or 0) + state.upcoming_sleep > retry.give_up_after
        )

    def _check_not_stopped(self) -> None:
        if self._stopped:
            raise TrialError(self._stopped.kind, self._stopped.message)

    async def _attempt(self, body: Body, log: list[Request]) -> Body:
        self._check_not_stopped()
        async with self._endpoint.slot(self._settings.retry.give_up_after):
            self._check_not_stopped()
            tier = self._tier
            while True:
                options = self._wire.options(self._settings, with_tools="tools" in body)
                options |= {"service_tier": tier} if tier else {}
                options = payload.merged(options, self._respelled | self._settings.extra_body)
                try:
                    return await self._exchange(options, body, log)
                except Fault as fault:
                    if tier == "flex" and flex_is_not_offered(fault):
                        tier = self._tier = None
                    elif tier == "flex" and flex_is_busy(fault):
                        tier = None
                    elif not self._respell(fault, options):
                        raise

    def _respell(self, fault: Fault, sent: Body) -> bool:
        """Follow a refusal that asks for the same request in other words."""
        if fault.kind not in (ErrorKind.REQUEST_REFUSED, ErrorKind.WRONG_SETTING):
            return False
        changes: Body = {}
        if "max_tokens" in sent and "max_completion_tokens" in fault.message:
            changes = {"max_tokens": None, "max_completion_tokens": sent["max_tokens"]}
        elif "include" in sent and "encrypted content is not supported" in fault.message.lower():
            changes = {"include": None}
        if changes.keys() & self._settings.extra_body.keys():
            return False
        self._respelled |= changes
        return bool(changes)

    async def _exchange(self, options: Body, body: Body, log: list[Request]) -> Body:
        content = payload.dumps(options | body)
        headers = await self._credentials.headers()
        # Logged first, so that an attempt cut short by Ctrl-C is counted too.
        request = Request(role=self._role, trouble=ErrorKind.NO_ANSWER)
        log.append(request)
        try:
            response = await self._endpoint.post(
                self._connections, self._url, headers, content, self._settings.timeout
            )
            reply = payload.loads(response.content)
            self._account(request, as_dict(reply), options)
            raw = self._read(response, reply, options)
        except Fault as fault:
            request.trouble = fault.kind
            if not POLICY[fault.kind].retry:
                self._endpoint.answered()
            raise
        request.trouble = None
        self._has_replied = True
        self._endpoint.answered()
        return raw

    def _read(self, response: httpx.Response, reply: object, options: Body) -> Body:
        if fault := fault_in(response.status_code, response.headers, reply, response.content):
            if not self._has_replied and blames(fault, options.keys() - {"model"}):
                raise Fault(ErrorKind.WRONG_SETTING, fault.message)
            raise fault
        if raw := self._wire.raw(as_dict(reply)):
            return raw
        problem = f"not a reply of the `{self._settings.api}` API: {clean(response.text)[:100]!r}"
        if not self._has_replied and "html" in response.headers.get("content-type", ""):
            raise Fault(ErrorKind.UNKNOWN_MODEL, problem)
        raise Fault(ErrorKind.NO_ANSWER, problem)

    def _account(self, request: Request, reply: Body, sent: Body) -> None:
        counts = as_dict(reply.get("usage"))
        request.usage = usage = self._wire.usage(counts)
        request.model = as_text(reply.get("model")) or None
        request.provider = as_text(reply.get("provider")) or None
        request.service_tier = served_on(reply)
        if usage and as_dict(sent.get("cache_control")).get("ttl") == "1h":
            # OpenRouter does not say how long a write lasts; the request does.
            usage.cache_write, usage.cache_write_1h = 0, usage.cache_write + usage.cache_write_1h
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = as_dict(counts.get("cost_details")).get("upstream_inference_cost")
        bills = [counts.get("cost"), upstream if counts.get("is_byok") else 0]
        if all(isinstance(bill, int | float) and not isinstance(bill, bool) for bill in bills):
            request.billed_usd = sum((Decimal(str(bill)) for bill in bills), Decimal())
