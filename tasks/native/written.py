"""Text as its author meant it: `+4420` and `1.10` need not be numbers, and an é is one letter."""

import unicodedata

import yaml

from twentyfold.schema import Json


def composed(value: Json) -> Json:
    """Accents joined to their letters, as models write them. Some editors store them apart."""
    if isinstance(value, list):
        return [composed(item) for item in value]
    if isinstance(value, dict):
        return {key: composed(item) for key, item in value.items()}
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def children(node: yaml.Node | None) -> dict[str | int, yaml.Node]:
    """A node's parts by key or index, with `<<` merged."""
    if isinstance(node, yaml.SequenceNode):
        return dict(enumerate(node.value))
    if not isinstance(node, yaml.MappingNode):
        return {}
    own = {key.value: value for key, value in node.value}
    merged = own.pop("<<", None)
    for base in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
        own = children(base) | own
    return own


def as_text(value: Json, node: yaml.Node | None) -> Json:
    """`value` with each number and boolean in it as the text that was typed."""
    if isinstance(value, int | float) and node:
        return node.value
    if isinstance(value, list):
        return [as_text(value[int(i)], part) for i, part in children(node).items()]
    if isinstance(value, dict):
        parts = children(node)
        return {key: as_text(item, parts.get(key)) for key, item in value.items()}
    return value


def keep_text(data: Json, node: yaml.Node | None, *keys: str) -> None:
    """Apply `as_text`, in place, to these keys of a mapping."""
    parts = children(node)
    for key in keys:
        if key in parts:
            data[key] = as_text(data[key], parts[key])
