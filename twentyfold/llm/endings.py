"""Why a reply ended, from the many words that providers have for it."""

from enum import Enum, auto


class Ending(Enum):
    FINISHED = auto()
    CUT_OFF = auto()
    """By the output limit."""
    WINDOW_FULL = auto()
    BAD_CALL = auto()
    FILTERED = auto()
    BROKE_OFF = auto()
    """The server gave up on it."""
    UNKNOWN = auto()


_WORDS = {
    Ending.FINISHED: "stop end_turn stop_sequence tool_calls tool_call tool_use function_call "
    "eos eos_token complete completed",
    Ending.CUT_OFF: "length max_tokens max_output_tokens max_messages incomplete repetition "
    "reasoning_deadline_exceeded",
    Ending.WINDOW_FULL: "model_context_window_exceeded model_length",
    Ending.BAD_CALL: "malformed_function_call function_call_filter unexpected_tool_call "
    "too_many_tool_calls malformed_tool_use schema_enforcement_failed",
    Ending.FILTERED: "content_filter content_filtered refusal safety recitation blocklist spii "
    "prohibited_content guardrail_intervened sensitive error_toxic",
    Ending.BROKE_OFF: "error abort aborted cancelled failed timeout network_error "
    "insufficient_system_resource",
}
_ENDINGS = {word: ending for ending, words in _WORDS.items() for word in words.split()}


def ending_of(reasons: list[str]) -> Ending:
    """A gateway gives its own reason first, and may add its provider's."""
    # Gemini writes "content_filter: RECITATION".
    found = [_ENDINGS.get(r.partition(":")[0].strip().lower(), Ending.UNKNOWN) for r in reasons]
    # The provider's word counts where it says more: gateways pass a bad call on as "error".
    for ending in (Ending.BAD_CALL, Ending.WINDOW_FULL, Ending.FILTERED, Ending.BROKE_OFF):
        if ending in found:
            return ending
    return found[0] if found else Ending.FINISHED
