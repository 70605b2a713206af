"""What the real APIs refuse, beyond the shapes in their SDKs."""

import json
import re

from tests.support.providers.exchange import require

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def check(seen, reasoning_at):
    for name, schema in seen.tools.items():
        require(NAME.fullmatch(name), f"tools.0.name: {name!r} does not match the pattern")
        require(schema.get("type") == "object", "invalid schema: the type must be object")
        require("properties" in schema, "invalid schema: object schema missing properties")
        banned = schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
        require(not banned, f"invalid schema: {banned} at the top level")
        _check_arrays(schema)
    require(seen.turns and seen.turns[0].role == "user", "messages.0: must be the user's")
    require(seen.turns[-1].role != "assistant", "messages.1: this model takes no prefill")
    ids, owed = set(), set()
    for turn in seen.turns:
        if turn.role == "tool":
            require(turn.call_id in owed, "messages.1: a tool result answers no call")
            owed.remove(turn.call_id)
            continue
        require(not owed, "messages.1: a tool call has no result")
        require(turn.text.strip() or turn.calls, "messages.1: content must not be empty")
        for call_id, name, arguments in turn.calls:
            require(call_id and call_id not in ids, "messages.1: call ids must be unique")
            require(NAME.fullmatch(name), "messages.1: a call's name does not match the pattern")
            require(_is_object(arguments), "messages.1: arguments are not a JSON object")
            ids.add(call_id)
            owed.add(call_id)
            if call_id.startswith("reasoned_"):
                signed = reasoning_at(int(call_id.split("_")[1]))
                require(turn.reasoning == signed, "messages.1: reasoning must come back unchanged")
    require(not owed, "messages.1: a tool call has no result")


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


def _check_arrays(schema):
    if isinstance(schema, dict):
        lacks = schema.get("type") == "array" and "items" not in schema
        require(not lacks, "invalid schema: array schema missing items")
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else []:
        _check_arrays(inner)
