"""Name the trouble in a provider's answer."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.llm.payload import as_dict, as_dicts, as_text, dumps
from twentyfold.llm.policy import POLICY
from twentyfold.schema import Json
from twentyfold.secrets import redact


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.I)


_WALLET = _any_of(
    "insufficient_quota",
    "credit_balance_exhausted",
    r"(spend|usage)\w{0,30}_limit_(exceeded|reached)",
    "billing_(error|hard_limit_reached|not_active)",
    "credit balance is too low",
    "specified (workspace )?API usage limits",
    "key limit exceeded",
)
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size_error",
    "(prompt|input) is too long",
    "maximum (context|prompt|model) length",
    r"exceeds? (the )?(model's |available )?context (window|limit|size|length)",
    "input token count .{0,30}exceeds the maximum",
)
_KEY = _any_of("invalid_api_key", "API_KEY_INVALID", "API key (not valid|expired)", "valid API key")
_MODEL = _any_of(
    "model_not_found",
    "DeploymentNotFound",
    "not a valid model",
    "(invalid|unknown) model",
    "model not exist",
    r"model \S+ (does not exist|not found)",
)
_BAD_CALL = _any_of("tool_use_failed", "Failed to parse input at pos")
_NO_TOOLS = _any_of("enable-auto-tool-choice", "not support tool", "requires --jinja")
_ECHOED_KEY = re.compile(r"[\w-]{0,40}\*{3,}[\w-]*|\bsk-[\w-]{16,}")
_STATUS_OF_NAME = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "invalid_prompt": 400}


class Fault(TrialError):
    """One failed attempt."""

    def __init__(self, kind: ErrorKind, message: str, *, retry: bool | None = None) -> None:
        super().__init__(kind, message)
        self.retry = POLICY[kind].retry if retry is None else retry


def clean(text: str) -> str:
    """A provider's words as one short line with no key, whole or masked, in it."""
    line = " ".join(redact(text)[:2000].split())
    return "".join(filter(str.isprintable, _ECHOED_KEY.sub("[secret]", line)))[:500]


def fault_in(status: int, headers: Mapping[str, str], body: Json, content: bytes) -> Fault | None:
    """The trouble that a response reports, whatever its status. `body` is `content` as JSON."""
    body = as_dict(as_dicts(body)[0] if as_dicts(body) else body)  # Gemini sends a list of one.
    error = body.get("error")
    said = f"HTTP {status}"
    if 300 <= status < 400:
        where = clean(headers.get("location", "").partition("?")[0])
        return Fault(
            ErrorKind.WRONG_SETTING, f"{said}: redirects to {where}, and keys do not follow"
        )
    if status < 300:
        if body.get("stop_reason") == "model_context_window_exceeded":
            return Fault(ErrorKind.CONTEXT_OVERFLOW, "the reply filled the context window")
        for choice in as_dicts(body.get("choices"))[:1]:
            broken = choice.get("finish_reason") in ("error", "insufficient_system_resource")
            error = error or choice.get("error") or (broken and "the reply broke off")
        if not error:
            return None
        code = as_dict(error).get("code") or as_dict(error).get("type")
        status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else 500
        status = _STATUS_OF_NAME.get(str(code), status)
    detail = as_dict(error) or body
    words = as_text(error) or as_text(detail.get("message")) or content.decode("utf-8", "replace")
    upstream = as_text(as_dict(detail.get("metadata")).get("raw"))
    kind = _kind(status, f"{dumps(detail).decode()[:5000]} {words[:5000]}")
    advice = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    open_to_advice = POLICY[kind].retry or kind is ErrorKind.REQUEST_REFUSED
    message = f"{said}: {clean(f'{words} {upstream}') or 'no explanation'}"
    return Fault(kind, message, retry=advice if open_to_advice else None)


def _kind(status: int, text: str) -> ErrorKind:
    if _BAD_CALL.search(text):  # First, as these quote the model, which may have said anything.
        return ErrorKind.MALFORMED_CALL
    if status == 402 or (status < 500 and _WALLET.search(text)):
        return ErrorKind.EMPTY_WALLET
    if status == 429:
        return ErrorKind.RATE_LIMIT
    if _OVERFLOW.search(text):
        return ErrorKind.CONTEXT_OVERFLOW
    if status in (408, 409) or status >= 500:
        return ErrorKind.MODEL_OUTAGE
    if _MODEL.search(text) or status == 404:
        return ErrorKind.UNKNOWN_MODEL
    moderated = re.search("flagged|moderation|guardrail", text, re.I)
    if status == 401 or _KEY.search(text) or (status == 403 and not moderated):
        return ErrorKind.WRONG_KEY
    if status in (405, 407) or _NO_TOOLS.search(text):
        return ErrorKind.WRONG_SETTING
    return ErrorKind.REQUEST_REFUSED


def blames(fault: Fault, fields: Iterable[str]) -> bool:
    """Whether a refusal is about one of these fields, and not about the conversation."""
    if fault.kind is not ErrorKind.REQUEST_REFUSED or fault.retry:
        return False
    if re.search(r"(messages|input|tools)[.\[]\d|schema", fault.message):
        return False
    return any(re.search(rf"\b{re.escape(name)}\b", fault.message, re.I) for name in fields)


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
