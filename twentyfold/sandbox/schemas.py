"""Tool schemas as the agent gets them: references inlined, titles removed, no extra arguments."""

from twentyfold.schema import Json


def for_agent(schema: dict[str, Json]) -> dict[str, Json]:
    inlined = _inline({k: v for k, v in schema.items() if k not in ("$defs", "title")}, schema, ())
    inlined["properties"] = {
        name: {k: v for k, v in part.items() if k != "title"} if isinstance(part, dict) else part
        for name, part in inlined.get("properties", {}).items()
    }
    return inlined | {"additionalProperties": False}


def _inline(node: Json, root: Json, trail: tuple[str, ...]) -> Json:
    if isinstance(node, list):
        return [_inline(item, root, trail) for item in node]
    if not isinstance(node, dict):
        return node
    reference = node.get("$ref")
    if not isinstance(reference, str):
        return {key: _inline(value, root, trail) for key, value in node.items()}
    target = root
    for part in reference.split("/")[1:]:
        target = target.get(part.replace("~1", "/").replace("~0", "~"), {})
    if reference in trail:  # A recursive type cannot be inlined; leave its inner levels open.
        target = {"type": "object"}
    beside = {key: value for key, value in node.items() if key != "$ref"}
    return _inline(target | beside, root, (*trail, reference))
