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
    holds: bool = False
    compared: Literal["bytes", "values", "verdicts", "rates"] = "bytes"
    trials: int = 0
    sample: list[str] | None = None
    """The tasks that were executed again, when not all were."""
    framework_is_pinned: bool | None = None
    pin_mismatches: list[str] = []
    """How the suite and the prompts on this machine differ from the pinned ones."""
    false_claims: list[str] = []
    """What the result says of itself that its other parts, or their sources, contradict."""
    divergence: Divergence | None = None
    verified: list[str] = []
    unverified: list[str] = []
    """What could be neither confirmed nor refuted here, each with the reason."""
    notes: list[str] = []
    conclusion: str = ""

    def settle(self, claim: str, faults: list[str]) -> None:
        """Record a claim as verified, or else what is wrong with it."""
        self.false_claims += faults
        self.verified += [] if faults else [claim]

    def doubt(self, fault: str) -> None:
        """Something that this Twentyfold would not have written, though another one might have."""
        if self.framework_is_pinned:
            self.false_claims.append(fault)
        else:
            self.unverified.append(f"{fault}. The pinned Twentyfold may work differently")

    def lines(self) -> list[str]:
        lists = {
            "Verified:": self.verified,
            "Not verified:": self.unverified,
            "False:": self.false_claims,
        }
        text = []
        for heading, items in lists.items():
            text += [heading, *(f"- {item}." for item in items), ""] if items else []
        return [*text, *self.notes, self.conclusion]
