"""Take a provider's answer apart: what it cost, what is odd about it, and whether it stands."""

from twentyfold.errors import ErrorKind
from twentyfold.llm.apis.common import ARGUMENTS, RENAMED, Body, Wire
from twentyfold.llm.endings import Ending, ending_of
from twentyfold.llm.payload import as_dict, as_text
from twentyfold.llm.provider_errors import Filtered, ProviderError, clean
from twentyfold.llm.service_tier import served_on
from twentyfold.llm.settings import ModelSettings
from twentyfold.llm.toolset import Toolset
from twentyfold.llm.usage import Counts
from twentyfold.records.messages import Message, Request

MOST_NOTES = 8
AT_THE_LIMIT = "reached the output limit"
UNREAD_CALL = "held a call that the server could not read"


class Flawed(ProviderError):
    """A reply that is the model's own doing, and that the conversation may go on from."""

    def __init__(self, kind: ErrorKind, message: str, raw: Body) -> None:
        super().__init__(kind, message)
        self.raw = raw


def account(wire: Wire, request: Request, reply: Body, sent: Body, settings: ModelSettings) -> None:
    counts = Counts(reply.get("usage"))
    request.usage = usage = wire.usage(counts)
    request.billed_usd = counts.billed_usd()
    request.model = as_text(reply.get("model")) or None
    request.provider = as_text(reply.get("provider")) or None
    request.service_tier = served_on(reply, settings)
    request.notes = tuple(clean(note)[:200] for note in counts.oddities()[:MOST_NOTES])
    if usage and as_dict(sent.get("cache_control")).get("ttl") == "1h":
        # OpenRouter does not say how long a write lasts; the request does.
        usage.cache_write, usage.cache_write_1h = 0, usage.cache_write + usage.cache_write_1h


def check_ending(wire: Wire, request: Request, reply: Body) -> Ending:
    """Why the reply ended. Where that was not the model's doing, nothing of it is used."""
    reasons = wire.reasons(reply)
    if (ending := ending_of(reasons)) is Ending.FINISHED:
        return ending
    said = clean(", ".join(reasons))[:100]
    if ending is Ending.BROKE_OFF:
        raise ProviderError(ErrorKind.MODEL_OUTAGE, f"the reply broke off ({said})")
    if ending is Ending.FILTERED:
        raise Filtered(
            ErrorKind.FILTERED_REPLY, f"the provider's filter stopped the reply ({said})"
        )
    if ending is Ending.WINDOW_FULL:
        raise ProviderError(ErrorKind.CONTEXT_OVERFLOW, "the reply filled the context window")
    if ending is Ending.UNKNOWN:
        request.notes += (f"had the unknown finish reason `{said}`, and counted as finished",)
    if ending is Ending.CUT_OFF:
        request.notes += (AT_THE_LIMIT,)
    return ending


def check_content(wire: Wire, request: Request, message: Message, ending: Ending) -> None:
    raw = as_dict(message.raw)
    if ending is Ending.BAD_CALL and not message.calls:
        raise Flawed(ErrorKind.MALFORMED_CALL, "the server could not read the model's call", raw)
    if not message.text.strip() and not message.calls:
        reasoned = wire.reasoned(raw) or (request.usage and request.usage.reasoning)
        request.notes += ("held only reasoning" if reasoned else "held nothing",)
        raise Flawed(ErrorKind.EMPTY_REPLY, f"the reply {' and '.join(request.notes[-2:])}", raw)
    # Half an address, or reasoning that never reached its closing tag, would mislead the agent.
    if ending is Ending.CUT_OFF and request.role == "user":
        raise Flawed(ErrorKind.EMPTY_REPLY, "the reply reached the output limit", raw)


def message_of(wire: Wire, raw: Body, offered: Toolset) -> Message:
    """The message, under the tools' own names. `raw` gains what it takes to read it again."""
    if offered.real_names:
        raw[RENAMED] = offered.real_names
    message = wire.message(raw)
    called = [call.name for call in message.calls if call.name in offered.arguments]
    if not called:
        return message
    return wire.message(raw | {ARGUMENTS: {name: vars(offered.arguments[name]) for name in called}})


def left_by(wire: Wire, error: ProviderError, offered: Toolset) -> Message:
    """What the conversation goes on from: nothing, if the server kept a bad call to itself."""
    if isinstance(error, Flawed):
        return message_of(wire, error.raw, offered)
    return Message(role="assistant")


def as_written(wire: Wire, message: Message) -> Message:
    """A message with the argument names that its model knows, to be sent back."""
    raw = as_dict(message.raw)
    return wire.message(raw | {ARGUMENTS: {}}) if ARGUMENTS in raw else message
