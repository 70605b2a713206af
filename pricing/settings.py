"""The `pricing:` section of params.yaml."""

from twentyfold.schema import Settings


class PricingSettings(Settings):
    snapshot: str | None = None
    """A file from `twentyfold prices refresh`, relative to the workspace. Default: the shipped."""
    endpoints: dict[str, str] = {}
    """For `prices refresh`: OpenRouter model id -> an endpoint tag, `cheapest` or `dearest`."""
