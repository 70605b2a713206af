"""What a wire format provides, and the parts that the formats share."""

import re
from collections.abc import Sequence
from typing import Protocol

from twentyfold.llm.history import Turn, unused_id
from twentyfold.llm.payload import as_count, as_dict, as_text, dumps
from twentyfold.llm.settings import ModelSettings
from twentyfold.messages import Message, ToolCall, Usage
from twentyfold.schema import Json

Body = dict[str, Json]

CACHE = {"type": "ephemeral"}
RENAMED = "twentyfold_tool_names"
"""The key in `raw` that maps the names we gave tools back to their own."""

_THINKING = re.compile(r"\s*<(think|thinking|thought)>.*?(</\1>\s*|\Z)", re.S)


class Wire(Protocol):
    def options(self, settings: ModelSettings, *, with_tools: bool) -> Body:
        """The fields of a request other than the conversation and the tools."""
        ...

    def tool(self, name: str, description: str, schema: Body) -> Body: ...

    def conversation(self, system: str, turns: list[Turn]) -> Body: ...

    def raw(self, reply: Body) -> Body | None:
        """The part of a reply to store: the message, and why it ended. None if it holds none."""
        ...

    def message(self, raw: Body) -> Message: ...

    def usage(self, counts: Body) -> Usage | None: ...


def present(**fields: Json) -> Body:
    return {name: value for name, value in fields.items() if value is not None}


def routing(settings: ModelSettings) -> Body:
    """OpenRouter's fields, which are the same on each API it serves."""
    pinned = {"order": settings.providers, "allow_fallbacks": False}
    return present(
        provider=pinned if settings.providers else None,
        cache_control=CACHE if settings.model.lstrip("~").startswith("anthropic/") else None,
    )


def assistant(raw: Body, text: str, calls: Sequence[tuple[Json, Json, Json]], cut: bool) -> Message:
    """A message from its text and (id, name, arguments) triples.

    `cut` says that the output limit fell inside the last call. Cut-off text is malformed as it
    is. Arguments that the server closed into an object, or left blank, are reopened so that half
    a call does not run.
    """
    used: set[str] = set()
    names = as_dict(raw.get(RENAMED))
    parsed = []
    for call_id, name, given in calls:
        arguments = given if isinstance(given, str | None) else dumps(given).decode()
        parsed.append(
            ToolCall(
                id=unused_id(as_text(call_id), used),
                name=names.get(as_text(name), as_text(name)),
                arguments=arguments or "",
            )
        )
    if cut and calls and not as_text(calls[-1][2]).strip():
        parsed[-1].arguments = parsed[-1].arguments.rstrip("} \t\r\n") or "{"
    if thinking := _THINKING.match(text):
        text = text[thinking.end() :]
    return Message(role="assistant", text=text, calls=parsed, raw=raw)


def nested_usage(counts: Body, prompt_key: str, output_key: str) -> Usage | None:
    """OpenAI's counting: cached tokens are inside the prompt, and reasoning inside the output."""
    prompt, output = as_count(counts.get(prompt_key)), as_count(counts.get(output_key))
    total = as_count(counts.get("total_tokens"))
    if not prompt or (counts.get(output_key) is None and not total):
        return None  # No prompt is empty: zeros come from a gateway that does not count.
    cache = as_dict(counts.get(f"{prompt_key}_details"))
    read = as_count(cache.get("cached_tokens")) or as_count(counts.get("prompt_cache_hit_tokens"))
    written = as_count(cache.get("cache_write_tokens"))
    unlisted = max(0, total - prompt - output)  # Gemini counts reasoning only in the total.
    listed = as_count(as_dict(counts.get(f"{output_key}_details")).get("reasoning_tokens"))
    reasoning = min(max(listed, unlisted), output + unlisted)
    return Usage(
        input=max(0, prompt - read - written),
        cache_read=read,
        cache_write=written,
        output=output + unlisted - reasoning,
        reasoning=reasoning,
    )
