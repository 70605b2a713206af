"""What grading says about a trial."""

from typing import Literal, TypeAlias

from twentyfold.errors import ErrorKind
from twentyfold.messages import Request
from twentyfold.schema import Json, Record

Signature: TypeAlias = Literal[
    "tool_usage", "no_state_change", "incomplete_resolution", "wrong_state_update"
]
WeakGrader: TypeAlias = Literal["clean_termination", "state_changing_call", "no_final_tool_error"]


class Effect(Record):
    """One difference between the required and the final state. Without `field`, a whole row."""

    kind: Literal["wrong", "missing", "extra"]
    table: str
    key: str | None
    field: str | None = None
    expected: Json = None
    actual: Json = None


class RubricAnswer(Record):
    question: str
    answer: bool | None
    """None when it was not judged."""


class Verdict(Record):
    format: int = 1
    task: str
    domain: str
    repeat: int
    passed: bool
    signature: Signature | None = None
    effects: list[Effect] = []
    rubrics: list[RubricAnswer] = []
    weak_graders: list[WeakGrader] = []
    """The weak graders that would have passed this trial; each includes those before it."""
    end: str = "done"
    reason: str | None = None
    """The first line of a failed assertion in the suite's own test."""


class ErrorLine(Record):
    """A trial that has no verdict because of an operational error."""

    format: int = 1
    task: str
    domain: str
    repeat: int
    kind: ErrorKind
    message: str


class Judgement(Record):
    """The judge's replies to one question about one trial, kept so that it is paid for once."""

    format: int = 1
    task: str
    repeat: int
    key: str
    """A hash of the judge's settings, its prompt, the text and the question."""
    question: str
    replies: list[str] = []
    answer: bool | None = None
    """None when no reply was readable."""
    refusal: str | None = None
    """Why the judge cannot take this text, which fails the trial whatever the question."""
    requests: list[Request] = []
