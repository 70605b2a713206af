"""The three wire formats. Each is a module of pure functions that fits `common.Wire`."""

from twentyfold.llm.apis import anthropic, chat, responses
from twentyfold.llm.apis.common import Wire

WIRES: dict[str, Wire] = {"chat": chat, "responses": responses, "anthropic": anthropic}
