"""The settings that every kind of agent under `models` in params.yaml shares."""

from pydantic import Field

from twentyfold.schema import Json, Settings


class AgentOptions(Settings):
    """A field here enters a trial's key and the pins only if a kind's `shaping` returns it."""

    price: str | dict[str, Json] | None = None
    concurrency: int | None = Field(None, ge=1, le=10_000, strict=True)
    """How many of this agent's trials may run at once, in place of the top-level number."""
