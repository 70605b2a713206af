"""An MCP tool's result as the text that an agent reads, and whether it is a refusal."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from twentyfold.schema import Json, json_or_text
from twentyfold.suite import ToolResult

if TYPE_CHECKING:
    from mcp import types


@dataclass(frozen=True)
class ResultReader:
    whole: bool = False
    """Whether links, resources and structured content are shown beside the text."""
    tables: Collection[frozenset[str]] = ()
    """The columns of each table, to tell a row with a column named `error` from a refusal."""

    def __call__(self, result: "types.CallToolResult", *, flags_errors: bool) -> ToolResult:
        texts = [part.text for part in result.content if part.type == "text"]
        structured = result.structured_content
        text = "\n".join(texts) or ("" if structured is None else json.dumps(structured))
        refused = result.is_error or (not flags_errors and self.is_refusal(text))
        if not self.whole:
            return ToolResult(text, refused)
        parts = list(map(_as_text, result.content))
        if structured is not None and not any(texts):
            parts = [*filter(None, parts), text]
        elif structured is not None and not _repeats(structured, texts):
            parts.append(json.dumps(structured, ensure_ascii=False))
        return ToolResult("\n".join(parts), refused)

    def is_refusal(self, text: str) -> bool:
        """Many servers report a failure as an ordinary result: `{"error": ...}`."""
        payload = json_or_text(text) if '"error"' in text[:200] else None
        if not isinstance(payload, dict):
            return False
        if self.whole and frozenset(payload) in self.tables:
            return False
        failed_status = payload.get("status") == "error" and "id" not in payload
        return failed_status or (bool(payload.get("error")) and len(payload) <= 3)


def _as_text(part: "types.ContentBlock") -> str:
    """Agents get text only, so what is not text is named."""
    if part.type == "text":
        return part.text
    if part.type == "resource_link":
        about = f": {part.description}" if part.description else ""
        return f"[link to {part.name} at {part.uri}{about}]"
    if part.type != "resource":
        return f"[{part.type} of type {part.mime_type}, not shown]"
    resource = part.resource
    if hasattr(resource, "text"):
        return f"[resource {resource.uri}]\n{resource.text}"
    return f"[resource {resource.uri} of type {resource.mime_type or 'unknown'}, not shown]"


def _repeats(structured: Json, texts: list[str]) -> bool:
    """MCP asks servers to send it as text too. Python's wrap what is no object in `result`."""
    values = list(map(json_or_text, texts))
    forms = [*texts, *values, texts, values]
    return structured in values or any(structured == {"result": form} for form in forms)
