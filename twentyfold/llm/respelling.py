"""Follow a server that wants the same request in other words."""

import re

from twentyfold.errors import ErrorKind
from twentyfold.llm import wordings
from twentyfold.llm.apis.common import Body
from twentyfold.llm.payload import as_count
from twentyfold.llm.provider_errors import ProviderError
from twentyfold.llm.settings import ModelSettings

_OLD, _NEW = "max_tokens", "max_completion_tokens"
_LEAST_ROOM = 4096


class IgnoredLimit(ProviderError):
    """A reply ran past `max_completion_tokens`."""


def limit_in(options: Body) -> int:
    return as_count(options.get(_OLD) or options.get(_NEW) or options.get("max_output_tokens"))


def respelled(settings: ModelSettings, error: ProviderError, sent: Body) -> Body:
    """The changes to make to every request from now on, if any. None removes a field."""
    if error.kind not in (ErrorKind.REQUEST_REFUSED, ErrorKind.WRONG_SETTING):
        return {}
    changes: Body = {}
    if _OLD in sent and _NEW in error.message:
        changes = {_OLD: None, _NEW: sent[_OLD]}
    elif _NEW in sent and (isinstance(error, IgnoredLimit) or _refuses_the_new_name(error)):
        changes = {_NEW: None, _OLD: sent[_NEW]}
    elif "include" in sent and "encrypted content is not supported" in error.message.lower():
        changes = {"include": None}
    elif "parallel_tool_calls" in sent and wordings.NO_PROVIDER.search(error.message):
        # Few of OpenRouter's providers list it, and calls run one after another anyway.
        asked_for = "parallel_tool_calls" in settings.model_fields_set
        changes = (
            {} if asked_for and not sent["parallel_tool_calls"] else {"parallel_tool_calls": None}
        )
    return {} if changes.keys() & settings.extra_body.keys() else changes


def _refuses_the_new_name(error: ProviderError) -> bool:
    return _NEW in error.message and bool(wordings.UNKNOWN_FIELD.search(error.message))


def less_room(settings: ModelSettings, error: ProviderError, sent: Body) -> Body:
    """Half the output limit, if we chose it and it is more than the model or its window has."""
    ours = settings.max_output_tokens is None and _OLD not in settings.extra_body
    refused = error.kind in (ErrorKind.REQUEST_REFUSED, ErrorKind.CONTEXT_OVERFLOW)
    limit = as_count(sent.get(_OLD))
    if ours and refused and limit > _LEAST_ROOM and re.search(rf"\b{limit}\b", error.message):
        return {_OLD: max(_LEAST_ROOM, limit // 2)}
    return {}
