"""Base classes for what users write and what we store, and the one way we hash values."""

import hashlib
import json
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Json: TypeAlias = Any


class Settings(BaseModel):
    """Something a user writes: an unknown key is a mistake."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )


class Record(BaseModel):
    """Something we store. Fields may be added with a default, never removed or renamed."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")


def when_used(default: Json) -> Json:
    """A field that is written only when it is set, so that other records keep their hashes."""
    is_empty = default in ([], {})  # Pydantic would deep-copy it for each record that it reads.
    given: Json = {"default_factory": type(default)} if is_empty else {"default": default}
    return Field(**given, exclude_if=lambda value: value == default)


def json_or_text(text: str) -> Json:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def digest(value: Json) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()
