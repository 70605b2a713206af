"""What `reproduce` found, as `--json` prints it."""

from typing import Literal

from twentyfold.schema import Record


class Divergence(Record):
    model: str | None = None
    task: str | None = None
    repeat: int | None = None
    file: str | None = None
    detail: str

    def __str__(self) -> str:
        repeat = None if self.repeat is None else f"repeat {self.repeat}"
        place = ", ".join(filter(None, [self.file or self.model, self.task, repeat]))
        return f"{place}: {self.detail}"


class Reproduction(Record):
    format: int = 1
    ref: str
    holds: bool
    compared: Literal["bytes", "values", "verdicts", "rates"] = "bytes"
    trials: int = 0
    framework_is_pinned: bool | None = None
    pin_mismatches: list[str] = []
    divergence: Divergence | None = None
    notes: list[str] = []
    conclusion: str
