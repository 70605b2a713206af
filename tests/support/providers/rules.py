"""What the real APIs refuse, beyond the shapes in their SDKs."""

import json
import re
from functools import cache

from jsonschema import Draft202012Validator

from tests.support.providers.exchange import require

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
ANTHROPIC_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
LOOKAROUND = re.compile(r"(?<![\\\[])\(\?<?[=!]")


def check(seen, reasoning_at):
    model = seen.body["model"]
    anthropic = seen.api == "anthropic" or "claude" in model
    openai = seen.api == "responses" or "gpt" in model
    for name, schema in seen.tools.items():
        require(NAME.fullmatch(name), f"tools.0.name: {name!r} does not match the pattern")
        _check_schema(json.dumps(schema), anthropic, openai)
    first = ("user",) if seen.api == "anthropic" else ("user", "assistant")
    require(seen.turns and seen.turns[0].role in first, "messages.0: must be the user's")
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


@cache  # Every request repeats its tools.
def _check_schema(text, anthropic, openai):
    schema = json.loads(text)
    require(schema.get("type") == "object", "invalid schema: the type must be object")
    require("properties" in schema, "invalid schema: object schema missing properties")
    banned = schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
    require(not banned, f"invalid schema: {banned} at the top level")
    if anthropic or openai:
        valid = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)
        require(valid, "tools.0: JSON schema is invalid. It must match draft 2020-12")
    for node in _nodes(schema):
        lacks = node.get("type") == "array" and "items" not in node
        require(not lacks, "invalid schema: array schema missing items")
        if anthropic:
            for key in [*node.get("properties", ()), *node.get("required", ())]:
                problem = f"Property keys should match pattern '^{ANTHROPIC_KEY.pattern}$'"
                require(ANTHROPIC_KEY.fullmatch(key), f"tools.0.input_schema.properties: {problem}")
        if openai and "pattern" in node:
            _check_pattern(node["pattern"])


def _check_pattern(pattern):
    require(not LOOKAROUND.search(pattern), "invalid schema: regex lookaround is not supported")
    try:
        re.compile(pattern)
    except re.error:
        require(False, f"invalid schema: {pattern!r} is not a 'regex'")


def _nodes(schema):
    if isinstance(schema, list):
        for inner in schema:
            yield from _nodes(inner)
    elif isinstance(schema, dict):
        yield schema
        for keyword, inner in schema.items():
            if keyword in ("properties", "$defs"):
                yield from _nodes(list(inner.values()))
            elif keyword not in ("default", "examples", "enum", "const"):
                yield from _nodes(inner)
