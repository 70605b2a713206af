"""One real tool call, to learn whether a model is set up right before a campaign pays for it."""

from contextlib import aclosing
from dataclasses import dataclass, field

from twentyfold.errors import BadInput, ErrorKind, TrialError
from twentyfold.llm.client import Endpoints
from twentyfold.llm.settings import ModelSettings, RetrySettings
from twentyfold.messages import Chat, Message, Request, Role, Tool
from twentyfold.trial.episode import parse_arguments

LONGEST_WAIT = 120
_TOOL = Tool(
    name="get_order",
    description="Look up an order by its number.",
    parameters={
        "type": "object",
        "properties": {"number": {"type": "string"}},
        "required": ["number"],
        "additionalProperties": False,
    },
)
_ASK = Message(role="user", text="Use the get_order tool to look up order A17.")
_RESULT = '{"status": "shipped"}'


@dataclass(frozen=True)
class ProbeResult:
    ok: bool
    detail: str
    """One line: what happened, or the cause and the way out."""
    trouble: ErrorKind | None = None
    called_tool: bool = False
    model: str | None = None
    provider: str | None = None
    has_usage: bool = False
    requests: list[Request] = field(default_factory=list)


async def probe(settings: ModelSettings, role: Role, place: str) -> ProbeResult:
    """An agent must call the tool and take its result. Other roles get no tools, as in a trial."""
    retry = RetrySettings(
        max_attempts=2, first_wait=min(settings.retry.first_wait, 1), give_up_after=10
    )
    hasty = {"retry": retry, "timeout": min(settings.timeout, LONGEST_WAIT)}
    log: list[Request] = []
    try:
        async with aclosing(Endpoints(1)) as endpoints:
            chat = endpoints.chat(settings.model_copy(update=hasty), role, place)
            problem = await (_call_a_tool(chat, log) if role == "agent" else _say_yes(chat, log))
    except BadInput as error:
        return ProbeResult(False, str(error))
    except TrialError as error:
        return ProbeResult(False, error.message, error.kind, requests=log)
    last = log[-1]
    called_tool = role == "agent" and not problem
    who = " via ".join(filter(None, [last.model or settings.model, last.provider]))
    did = problem or ("called a tool and took its result" if called_tool else "answered")
    costs = "" if last.usage else "; it reports no usage, so its cost will be unknown"
    detail = f"{who} {did}{costs}"
    return ProbeResult(
        not problem, detail, None, called_tool, last.model, last.provider, bool(last.usage), log
    )


async def _call_a_tool(chat: Chat, log: list[Request]) -> str | None:
    reply = await chat.reply([_ASK], [_TOOL], log)
    if not any(c.name == _TOOL.name and parse_arguments(c) is not None for c in reply.calls):
        return (
            "answered without a valid tool call. "
            "Check `max_output_tokens`, and that the server has tool calling switched on"
        )
    # The second request is the one that fails when reasoning does not go back as it should.
    results = [Message(role="tool", call_id=call.id, text=_RESULT) for call in reply.calls]
    await chat.reply([_ASK, reply, *results], [_TOOL], log)
    return None


async def _say_yes(chat: Chat, log: list[Request]) -> str | None:
    reply = await chat.reply([Message(role="user", text="Reply with the word yes.")], [], log)
    return None if reply.text.strip() else "gave an empty reply. Raise `max_output_tokens`"
