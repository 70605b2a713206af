"""Cache markers and routing keys, added to a request as it is sent."""

import hashlib
import re
from contextvars import ContextVar
from dataclasses import replace

import orjson

from twentyfold.errors import ErrorKind
from twentyfold.llm.apis.common import Body
from twentyfold.llm.caching.policy import policy_of
from twentyfold.llm.payload import as_dict, dumps
from twentyfold.llm.provider_errors import ProviderError
from twentyfold.llm.settings import ModelSettings
from twentyfold.records.messages import Role
from twentyfold.schema import Json

routing_group: ContextVar[str] = ContextVar("routing_group", default="")
"""The few trials that share a routing key with this one, where a busy key would overflow."""

_SYSTEM_ROLES = ("system", "developer")
_NAMES_A_MARKER = re.compile(r"cache_?control|cache_?point|prompt_cache_breakpoint|caching", re.I)
_REFUSALS = (ErrorKind.REQUEST_REFUSED, ErrorKind.WRONG_SETTING)


class CacheHints:
    def __init__(self, settings: ModelSettings, role: Role) -> None:
        self._settings = settings
        self._role = role
        self._policy = policy_of(settings)

    def added_to(self, request: Body) -> tuple[Body, dict[str, str]]:
        """A copy of the request with its hints, and the headers that go with it."""
        policy, headers = self._policy, dict[str, str]()
        if policy.routing_key == "x-grok-conv-id":
            headers[policy.routing_key] = self._key(request)
        elif policy.routing_key and policy.routing_key not in self._settings.extra_body:
            request = request | {policy.routing_key: self._key(request)}
        if policy.markers == "anthropic":
            request = self._marked_for_claude(request)
        elif policy.markers == "openai":
            marker = {"prompt_cache_breakpoint": {"mode": "explicit"}}
            request = self._with_system_marked(request, marker)
        return request, headers

    def drop_refused(self, error: ProviderError, sent: Body) -> bool:
        """Stop sending a hint that a server has refused. Whether to ask again without it."""
        if error.kind not in _REFUSALS:
            return False
        # Requests that were under way when it was dropped are refused too.
        key = policy_of(self._settings).routing_key
        if key and key in sent and key in error.message and key not in self._settings.extra_body:
            self._policy = replace(self._policy, routing_key=None)
            return True
        if _NAMES_A_MARKER.search(error.message) and _has_markers(sent):
            self._policy = replace(self._policy, markers=None)
            return "cache_control" not in self._settings.extra_body
        return False

    def _key(self, request: Body) -> str:
        system = [item for item in request[_list_name(request)] if _is_system(item)]
        group = routing_group.get() if self._policy.overflows else ""
        shared = [request.get("tools"), request.get("system"), system, group]
        return f"twentyfold-{hashlib.blake2b(dumps(shared), digest_size=12).hexdigest()}"

    def _marked_for_claude(self, request: Body) -> Body:
        """At most four markers: the tools, the system text, and where the last two requests end.

        A marker finds an earlier write only within 20 blocks, which parallel calls can exceed.
        """
        asked = as_dict(
            request.get("cache_control")
        )  # Through `extra_body`, as for an hour's life.
        marker: Body = {"cache_control": {"type": "ephemeral"} | asked}
        name = _list_name(request)
        turns = [n for n, item in enumerate(request[name]) if not _is_system(item)]
        # The user and the judge are sent one message, of which no later request is a sequel.
        goes_on = self._role == "agent" or len(turns) > 1
        ends = _request_ends(request[name], turns)[-2:] if goes_on else []
        routed = self._settings.on_openrouter
        if asked or (routed and goes_on):
            request, ends = request | marker, []  # At the top, it stands for one on the last block.
        if routed and self._settings.api == "responses":
            return request  # OpenRouter reads no other marker on this API.
        request = self._with_system_marked(request, marker)
        if "tools" in request and not routed:
            request["tools"] = _with_last_tool_marked(request["tools"], marker)
        request[name] = [
            self._marked(item, marker) if n in ends else item
            for n, item in enumerate(request[name])
        ]
        return request

    def _with_system_marked(self, request: Body, marker: Body) -> Body:
        if "system" in request:
            return request | {"system": _with_last_part_marked(request["system"], marker, "text")}
        name = _list_name(request)
        items = list(request[name])
        for last in [n for n, item in enumerate(items) if _is_system(item)][-1:]:
            items[last] = self._marked(items[last], marker)
        return request | {name: items}

    def _marked(self, item: Body, marker: Body) -> Body:
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            return item | marker  # Anthropic refuses one inside a result, where a part's would go.
        kind = "input_text" if self._settings.api == "responses" else "text"
        return item | {"content": _with_last_part_marked(item["content"], marker, kind)}


def _list_name(request: Body) -> str:
    return "input" if "input" in request else "messages"


def _is_system(item: Body) -> bool:
    return item.get("role") in _SYSTEM_ROLES


def _request_ends(items: list[Body], turns: list[int]) -> list[int]:
    """The positions after which the model was asked to speak."""
    given = {
        n
        for n in turns
        if items[n].get("role") in ("user", "tool")
        or items[n].get("type") == "function_call_output"
    }
    return sorted(n for n in given if n + 1 not in given)


def _with_last_part_marked(content: Json, marker: Body, kind: str) -> Json:
    if not content:
        return content  # An empty block cannot be marked.
    parts = [{"type": kind, "text": content}] if isinstance(content, str) else content
    return [*parts[:-1], parts[-1] | marker]


def _with_last_tool_marked(tools: orjson.Fragment, marker: Body) -> orjson.Fragment:
    """Tools are encoded once for all requests, so the marker goes in before the closing `}]`."""
    return orjson.Fragment(dumps(tools)[:-2] + b"," + dumps(marker)[1:] + b"]")


def _has_markers(request: Body) -> bool:
    items = [request, {"content": request.get("system")}, *request[_list_name(request)]]
    lists = [item["content"] for item in items if isinstance(item.get("content"), list)]
    return any(
        "cache_control" in holder or "prompt_cache_breakpoint" in holder
        for holder in [*items, *(as_dict(part) for parts in lists for part in parts)]
    )
