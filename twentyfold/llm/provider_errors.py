"""Name the trouble in a provider's answer."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz

from twentyfold.error_policy import POLICY
from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm import wordings
from twentyfold.llm.payload import as_dict, as_dicts, as_text
from twentyfold.schema import Json
from twentyfold.secrets import redact

_ECHOED_KEY = re.compile(r"[\w-]{0,40}\*{3,}[\w-]*|\bsk-[\w-]{16,}")
_ECHOES = ("input", "flagged_input", "failed_generation")
_STATUS_OF_NAME = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "insufficient_quota": 402,
    "invalid_prompt": 400,
    "invalid_request_error": 400,
    "data_residency_mismatch": 400,
}


class ProviderError(TrialError):
    """One failed attempt."""

    def __init__(self, kind: ErrorKind, message: str, *, retry: bool | None = None) -> None:
        super().__init__(kind, message)
        self.retry = POLICY[kind].retry if retry is None else retry


class Filtered(ProviderError):
    """A provider's filter objected to this conversation, which says nothing of any other."""


class Unreadable(ProviderError):
    """A reply that was probably billed, and that asking again would only buy again."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.WRONG_SETTING, message)


def clean(text: str) -> str:
    """A provider's words as one short line with no key, whole or masked, in it."""
    line = " ".join(redact(text)[:2000].split())
    return "".join(filter(str.isprintable, _ECHOED_KEY.sub("[secret]", line)))[:500]


def without_keys(text: str) -> str:
    return _ECHOED_KEY.sub("[secret]", redact(text))


def error_in(
    status: int, headers: Mapping[str, str], body: Json, content: bytes
) -> ProviderError | None:
    """The trouble that a response reports, whatever its status. `body` is `content` as JSON."""
    body = as_dict(as_dicts(body)[0] if as_dicts(body) else body)  # Gemini sends a list of one.
    error = body.get("error")
    said = f"HTTP {status}"
    if 300 <= status < 400:
        where = clean(headers.get("location", "").partition("?")[0])
        return ProviderError(
            ErrorKind.WRONG_SETTING, f"{said}: redirects to {where}, and keys do not follow"
        )
    if status < 300:
        for choice in as_dicts(body.get("choices"))[:1]:
            error = error or choice.get("error")
            if error and wordings.BAD_CALL.search(as_text(choice.get("native_finish_reason"))):
                return None  # The finish reason says more than the error that goes with it.
        if not error:
            return None
        code = as_dict(error).get("code") or as_dict(error).get("type")
        status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else 500
        status = 400 if status == 500 and wordings.FILTER.search(str(code)) else status
        status = _STATUS_OF_NAME.get(str(code), status)
    detail = as_dict(error) or body
    words = as_text(error) or as_text(detail.get("message")) or content.decode("utf-8", "replace")
    upstream = as_text(as_dict(detail.get("metadata")).get("raw"))
    text = _own_words(detail) if detail else words[:5000]
    text = f"{as_text(error)[:5000]} {text}"
    kind = _kind(status, text, waits=retry_after(headers) > 0)
    advice = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    open_to_advice = POLICY[kind].retry or kind is ErrorKind.REQUEST_REFUSED
    message = f"{said}: {clean(f'{words} {upstream}') or 'no explanation'}"
    filtered = kind is ErrorKind.REQUEST_REFUSED and wordings.FILTER.search(text)
    return (Filtered if filtered else ProviderError)(
        kind, message, retry=advice if open_to_advice else None
    )


def _own_words(detail: Json) -> str:
    """An error's texts and codes, without the parts that repeat the conversation."""
    if isinstance(detail, dict):
        detail = [value for name, value in detail.items() if name not in _ECHOES]
    if isinstance(detail, list):
        return '" "'.join(map(_own_words, detail[:20]))[:10_000]
    return str(detail).partition("'input': ")[0][:5000]  # vLLM prints its validator's findings.


def _kind(status: int, text: str, *, waits: bool) -> ErrorKind:
    # These two come first, as they may quote the model, which may have said anything.
    if wordings.BAD_CALL.search(text):
        return ErrorKind.MALFORMED_CALL
    if status in (400, 403, 422, 451) and wordings.FILTER.search(text):
        return ErrorKind.REQUEST_REFUSED
    if wordings.SIGNED_REASONING.search(text):
        return ErrorKind.REASONING_REFUSED
    if wordings.NO_PROVIDER.search(text):
        return ErrorKind.WRONG_SETTING
    if status == 402 and (waits or wordings.CREDIT_HELD.search(text)):
        return ErrorKind.RATE_LIMIT
    if status == 402 or (status < 500 and wordings.NO_CREDIT.search(text)):
        return ErrorKind.EMPTY_WALLET
    if status == 429:
        return ErrorKind.RATE_LIMIT
    if status == 413 and wordings.PER_MINUTE.search(text):
        return ErrorKind.REQUEST_REFUSED  # The account's limit is at fault, not the window.
    if status == 413 or wordings.OVERFLOW.search(text):
        return ErrorKind.CONTEXT_OVERFLOW
    if status in (408, 409, 424, 498, 499) or status >= 500:
        return ErrorKind.MODEL_OUTAGE
    if wordings.NO_MODEL.search(text) or status == 404:
        return ErrorKind.UNKNOWN_MODEL
    if status in (401, 403) or wordings.WRONG_KEY.search(text):
        return ErrorKind.WRONG_KEY
    if status in (405, 407) or wordings.NO_TOOLS.search(text):
        return ErrorKind.WRONG_SETTING
    return ErrorKind.REQUEST_REFUSED


def is_plain_refusal(error: ProviderError) -> bool:
    """One that is final, and that no filter made."""
    refused = error.kind is ErrorKind.REQUEST_REFUSED
    return refused and not error.retry and not isinstance(error, Filtered)


def names_a_field(error: ProviderError, fields: Iterable[str]) -> bool:
    """Whether a refusal is about one of these fields, and not about a message."""
    if re.search(r"(messages|input)[.\[]\d", error.message):
        return False
    return any(re.search(rf"\b{re.escape(name)}\b", error.message, re.I) for name in fields)


def names_output_limit(error: ProviderError, limit: int | None) -> bool:
    """Whether an overflow comes of the output limit, as that takes over half of the window."""
    window = wordings.WINDOW_SIZE.search(error.message)
    if error.kind is not ErrorKind.CONTEXT_OVERFLOW or not limit or not window:
        return False
    others = error.message[: window.start(1)] + error.message[window.end(1) :]
    return 2 * limit > int(window[1]) and bool(re.search(rf"\b{limit}\b", others))


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response asks us to wait; 0 if it does not."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        text = headers.get(name, "")
        try:
            seconds = float(text) * unit
        except ValueError:
            date = parsedate_tz(text)
            seconds = mktime_tz(date) - time.time() if date and date[0] < 9999 else 0
        if math.isfinite(seconds) and seconds > 0:
            return seconds
    return 0
