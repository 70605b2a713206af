"""A server's tool schema as ThinkingBox hands it on."""

from twentyfold.sandbox.schemas import for_agent
from twentyfold.schema import Json


def as_thinkingbox(schema: dict[str, Json]) -> dict[str, Json]:
    """Unlike ours, it loses what stands beside a reference, and only some APIs get it closed."""
    shaped = for_agent(_bare_references(schema))
    if "additionalProperties" not in schema:
        del shaped["additionalProperties"]
    elif isinstance(schema["additionalProperties"], bool):
        shaped["additionalProperties"] = schema["additionalProperties"]
    return shaped


def _bare_references(node: Json) -> Json:
    if isinstance(node, list):
        return [_bare_references(item) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("$ref"), str):
        return {key: _bare_references(node[key]) for key in ("$ref", "$defs") if key in node}
    return {key: _bare_references(value) for key, value in node.items()}
