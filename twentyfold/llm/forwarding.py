"""A request that an own agent wrote, sent the way that our own requests are.

It travels as a message, so the budget and the wait for an outage need know nothing of it.
"""

from collections.abc import Callable, Iterator, Sequence

import httpx

from twentyfold.error_policy import POLICY
from twentyfold.llm import payload
from twentyfold.llm.apis.common import Body, present, routing
from twentyfold.llm.inspection import Prompt, Sent
from twentyfold.llm.model import HttpChat
from twentyfold.llm.provider_errors import Filtered, ProviderError
from twentyfold.llm.settings import Api
from twentyfold.records.ledger import Exchange
from twentyfold.records.messages import Chat, Message, Request, Tool
from twentyfold.schema import Json

_OPAQUE = {"encrypted_content", "signature", "data", "file_data", "image_url", "url"}
"""Fields whose length says nothing of their tokens."""
_REASONING_ITEMS = ("reasoning", "thinking", "redacted_thinking", "item_reference")
_REASONING_FIELDS = (
    *("thinking_blocks", "reasoning_details", "reasoning_items"),
    *("extra_content", "provider_specific_fields"),  # Where Gemini's signatures travel.
)
_WORDS = ("messages", "input", "system", "instructions", "previous_response_id")


class Forwarded(Message):
    """Its `text` serves only to estimate its tokens."""

    api: Api
    body: Body
    headers: dict[str, str] = {}
    status: int = 0
    """Of the provider's last response."""
    answer: bytes = b""

    @classmethod
    def of(cls, api: Api, body: Body, headers: dict[str, str]) -> "Forwarded":
        text = " ".join(_texts_in(body))
        return cls(role="assistant", text=text, body=body, api=api, headers=headers)

    def conversation(self) -> list[Message]:
        """Without the agent's part, it is a harmless request that shows who is at fault."""
        return [Message(role="user", text="Hello."), self]

    def without_reasoning(self) -> "Forwarded":
        """Without all that only the account which produced it can take back."""
        body = {name: v for name, v in self.body.items() if name != "previous_response_id" or not v}
        for name in body.keys() & {"messages", "input"}:
            body[name] = _without_reasoning(body[name])
        if isinstance(items := body.get("input"), list) and items != self.body["input"]:
            # The Responses API refuses an item's id without the reasoning that led to it.
            body["input"] = [
                {name: value for name, value in item.items() if name != "id"}
                for item in payload.as_dicts(items)
            ]
        return self.of(self.api, body, self.headers)

    def without_words(self) -> "Forwarded":
        """With the same tools and options, which an account or a model may not take at all."""
        body = {name: value for name, value in self.body.items() if name not in _WORDS}
        turns = "input" if self.api == "responses" else "messages"
        body[turns] = [{"role": "user", "content": "Hello."}]
        return self.of(self.api, body, self.headers)


def _without_reasoning(value: Json) -> Json:
    if isinstance(value, list):
        kept = (v for v in value if payload.as_dict(v).get("type") not in _REASONING_ITEMS)
        return [_without_reasoning(inner) for inner in kept]
    if isinstance(value, dict):
        return {
            name: inner if name == "input" else _without_reasoning(inner)  # A call's arguments.
            for name, inner in value.items()
            if not (name in _REASONING_FIELDS and inner)
        }
    return value


def _texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        value = [inner for name, inner in value.items() if name not in _OPAQUE]
    if isinstance(value, list):
        for inner in value:
            yield from _texts_in(inner)
    elif isinstance(value, str):
        yield value


class ForwardingChat(HttpChat):
    is_under_uses = True

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        if not isinstance(sent := messages[-1], Forwarded):
            return await super().reply(messages, tools, log)
        self._inspection.may_respell_limit = False
        try:
            await self._answer(Prompt(messages, tools, sent.body, verbatim=True), log)
        except ProviderError as error:
            # What to make of an empty or a filtered reply is for the agent to decide.
            if not (POLICY[error.kind].goes_on or isinstance(error, Filtered)):
                raise self._error(error) from None
        return Message(role="assistant")

    def _as_sent(self, prompt: Prompt, tier: str | None, room: Body) -> tuple[Body, dict[str, str]]:
        """With no cache markers of ours: what the agent costs depends on its own."""
        if not isinstance(sent := prompt.messages[-1], Forwarded):
            return super()._as_sent(prompt, tier, room)
        route = present(provider=routing(self._settings).get("provider"), service_tier=tier)
        body = sent.body | route | self._inspection.freshness.bypass
        return payload.merged(body, self._settings.extra_body), sent.headers

    def _read(self, response: httpx.Response, exchange: Exchange, sent: Sent) -> Body:
        if isinstance(asked := sent.prompt.messages[-1], Forwarded):
            asked.status, asked.answer = response.status_code, response.content
        return super()._read(response, exchange, sent)


class AnyApi:
    """One model, in whichever API its agent speaks. Most providers serve several at one URL."""

    def __init__(self, chat_for: Callable[[Api], Chat], api: Api) -> None:
        self._chat_for = chat_for
        self._api = api
        self._chats = {api: chat_for(api)}

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        if isinstance(sent := messages[-1], Forwarded):
            self._api = sent.api
        if self._api not in self._chats:
            self._chats[self._api] = self._chat_for(self._api)
        return await self._chats[self._api].reply(messages, tools, log)
