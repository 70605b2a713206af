"""The limits of the server, and how it says no."""

from dataclasses import dataclass
from typing import TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from twentyfold.schema import Json

T = TypeVar("T")
_STATUS = {"CAPACITY_REACHED": 429, "FACTORY_ERROR": 503, "SESSION_ERROR": 409}


@dataclass(frozen=True)
class Limits:
    episodes: int = 256
    message_bytes: int = 1 << 20
    idle_seconds: float = 600


class Refusal(Exception):
    """A request that changed nothing. The agent reads its message, so it holds nothing hidden.

    `code` is one of OpenEnv's error codes.
    """

    def __init__(self, message: str, code: str = "VALIDATION_ERROR", status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status or _STATUS.get(code, 400)

    def body(self) -> dict[str, Json]:
        return {"error": str(self), "code": self.code}


def too_large(limit: int) -> Refusal:
    return Refusal(f"A message may have {limit:,} bytes at most. Send a shorter one.", status=413)


def read_json(text: str | bytes) -> Json:
    try:
        return orjson.loads(text or "{}")
    except orjson.JSONDecodeError as error:
        raise Refusal(f"This is not JSON: {error}.", "INVALID_JSON") from None


def validated(shape: TypeAdapter[T], value: Json) -> T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the message"
        raise Refusal(f"{place[:200]}: {first['msg'][:300]}.") from None
