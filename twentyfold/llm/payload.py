"""JSON to and from a provider, kept to what can be stored and sent again."""

import json
import math

import orjson

from twentyfold.schema import Json

MAX_DEPTH = 100
"""Deeper than tool arguments may be, and shallower than our serialisers can go."""


def dumps(value: Json) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:
        return _leniently(value)


def loads(data: bytes) -> Json:
    """A body as JSON, or None. Lone surrogates become `?`, and NaN or 1e999 null."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            text = data.decode("utf-8-sig", "replace")
            value = json.loads(
                text, parse_constant=_number, parse_float=_number, parse_int=_number, strict=False
            )
            value = orjson.loads(_leniently(_pruned(value, MAX_DEPTH)))
        except (ValueError, RecursionError):
            return None
    return _pruned(value, MAX_DEPTH) if data.count(b"[") + data.count(b"{") > MAX_DEPTH else value


def _number(text: str) -> Json:
    return json.loads(text) if math.isfinite(float(text)) else None


def _leniently(value: Json) -> bytes:
    def fragment(encoded: orjson.Fragment) -> Json:
        return orjson.loads(orjson.dumps(encoded))

    return json.dumps(value, ensure_ascii=False, default=fragment).encode("utf-8", "replace")


def _pruned(value: Json, levels: int) -> Json:
    if isinstance(value, dict):
        return {k: _pruned(v, levels - 1) for k, v in value.items()} if levels else None
    if isinstance(value, list):
        return [_pruned(v, levels - 1) for v in value] if levels else None
    return value


def as_dict(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def as_dicts(value: Json) -> list[dict[str, Json]]:
    return [v for v in value if isinstance(v, dict)] if isinstance(value, list) else []


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Json) -> int:
    return max(0, int(value)) if isinstance(value, int | float) else 0


def merged(base: dict[str, Json], changes: dict[str, Json]) -> dict[str, Json]:
    """`base` with `changes` merged in at every level; null removes a field."""
    result = dict(base)
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict) and isinstance(result.get(name), dict):
            result[name] = merged(result[name], value)
        else:
            result[name] = value
    return result
