"""What the driver and a worker process say to each other. No key is ever part of it."""

from typing import TYPE_CHECKING, Any, Self

from flows.framework import source_hash
from twentyfold.schema import Json, Record

if TYPE_CHECKING:
    from flows.plan import Plan


class Job(Record):
    """A shard of one model's tasks. With no tasks, the worker only gets ready."""

    params: dict[str, Json]
    source_hash: str
    model: str = ""
    tasks: list[str] = []
    slots: int = 1
    trials_pins: str = ""
    rates: Json = None
    data: Json = None
    """For a worker on another machine, the data pin that it must find there too."""
    lease: str | None = None
    replay: str | None = None
    """A folder whose results are executed again, instead of calling models."""
    tolerant: bool = False

    @classmethod
    def of(cls, plan: "Plan", **fields: Any) -> Self:
        # The webhook's URL may be a secret, and a worker has no use for it.
        params = plan.params.model_dump(mode="json", exclude_unset=True, exclude={"nightly"})
        rates = plan.card.model_dump(mode="json")
        return cls(params=params, source_hash=source_hash(), rates=rates, **fields)


class Outcome(Record):
    stopped: str | None = None
    """Why the shard ended with trials still owed."""
    error: str | None = None
    exit_status: int = 0
    divergence: Json = None
