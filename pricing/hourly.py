"""A self-hosted model's price by the hour, allocated to requests by the time their tokens take."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field, PlainSerializer, field_validator

from twentyfold.pricing.rates import Rate, Rates, plain
from twentyfold.schema import Settings

HOURLY_EXAMPLE = "{per_hour: 12, tokens_per_second: {input: 20000, output: 1000}}"
_NINE_PLACES = Decimal("1e-9")

Speed = Annotated[Decimal, Field(gt=0, le=10**9), PlainSerializer(plain, when_used="json")]


class Throughput(Settings):
    """Tokens a second for the whole server, if it did nothing but that kind of work."""

    input: Speed
    output: Speed
    cache_read: Speed | None = None


class Hourly(Settings):
    per_hour: Rate
    tokens_per_second: Throughput

    @field_validator("tokens_per_second", mode="before")
    @classmethod
    def _one_speed_for_all(cls, given: object) -> object:
        return given if isinstance(given, dict | Throughput) else {"input": given, "output": given}

    def rates(self) -> Rates:
        """The same price for each million tokens, so that budgets and audits need no other rule."""

        def rate(speed: Decimal) -> Decimal:
            return round(self.per_hour * 1_000_000 / (3600 * speed) / _NINE_PLACES) * _NINE_PLACES

        speeds = self.tokens_per_second
        return Rates(
            input=rate(speeds.input),
            cache_read=rate(speeds.cache_read or speeds.input),
            cache_write=rate(speeds.input),
            output=rate(speeds.output),
        )

    def __str__(self) -> str:
        stated = (f"{speed:,f} {name}" for name, speed in self._speeds())
        return f"${plain(self.per_hour)} an hour, at {' or '.join(stated)} tokens a second"

    def _speeds(self) -> list[tuple[str, Decimal]]:
        return [(name, speed.normalize()) for name, speed in self.tokens_per_second if speed]
