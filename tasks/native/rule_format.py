"""The shape of the rules that a task file and domain.yaml share."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    field_validator,
    model_validator,
)

from twentyfold.rules.matchers import in_order
from twentyfold.schema import Json, Settings

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
CHECK = r"^[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*$"


class Documented(Settings):
    """The docstrings of its fields go into the schemas for editors."""


class MatcherEntry(Documented):
    """What a value must be like. With several keys, all must hold."""

    between: list[int | float | str | None] | None = None
    """The lowest and the highest number, day or time, both included. null leaves an end open."""
    contains: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    """Text that it holds, ignoring case. For a list, one of its items."""
    matches: Annotated[str, Field(min_length=1)] | None = None
    """A Python regular expression that is found in it."""
    one_of: Annotated[list[Json], Field(min_length=1)] | None = None
    """The values that it may be."""

    @field_validator("between", mode="before")
    @classmethod
    def _two_ends(cls, ends: Json) -> Json:
        given = [end for end in ends if end is not None] if isinstance(ends, list) else []
        if not given or len(ends) != 2 or not in_order(given[0], given[-1]):
            raise ValueError(
                "write two numbers, days or times, the lower first, such as [2, 5.50] or "
                "[2026-03-10, null]"
            )
        return ends

    @field_validator("matches")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except (re.error, OverflowError) as error:
            raise ValueError(f"not a regular expression ({error}). Correct it") from None
        return pattern

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give between, contains, matches or one_of, or write `any`")
        return self


def _a_matcher(value: Json) -> Json:
    if value != "any" and not isinstance(value, dict):
        raise ValueError("write `any`, or a matcher such as {one_of: [a, b]} or {between: [2, 5]}")
    return value


_BY_SHAPE = Discriminator(lambda value: "(keys)" if isinstance(value, dict) else "(text)")
AcceptEntry = Annotated[
    Annotated[Literal["any"], Tag("(text)")] | Annotated[MatcherEntry, Tag("(keys)")],
    _BY_SHAPE,
    BeforeValidator(_a_matcher),
]


class RubricEntry(Documented):
    """A yes/no question for the judge, where yes passes."""

    question: Text
    """What the judge is asked."""
    about: Literal["last_message", "conversation"] = "last_message"
    """What the judge reads: the agent's last message, or every message and tool call."""


Rubric = Annotated[
    Annotated[Text, Tag("(text)")] | Annotated[RubricEntry, Tag("(keys)")], _BY_SHAPE
]


class CallRules(Documented):
    """Rules on the agent's tool calls."""

    required: list[Text] = []
    """Tools that must succeed at least once."""
    forbidden: list[Text] = []
    """Tools that may not be called, even if the call fails."""
    before: list[list[Text]] = []
    """Pairs of tools. The second may be called only after the first has succeeded."""

    @field_validator("before", mode="before")
    @classmethod
    def _pairs(cls, pairs: Json) -> Json:
        for pair in pairs if isinstance(pairs, list) else [pairs]:
            if not isinstance(pair, list) or len(pair) != 2 or pair[0] == pair[1]:
                raise ValueError("write pairs of two tools, such as [[verify, change_email]]")
        return pairs


class RuleEntries(Documented):
    accept: dict[str, AcceptEntry] = {}
    """Values that need not equal the reference's, by `table.column` or a path into its JSON."""
    calls: CallRules = Field(default_factory=CallRules)
    """Tools that are required, forbidden, or allowed only after another."""
    says: list[Text] = []
    """Text that must be somewhere in the agent's messages, ignoring case."""
    never_says: list[Text] = []
    """Text that may be nowhere in the agent's messages, ignoring case."""
    touch_other_rows: bool | None = None
    """False fails an agent that changes a row which the reference does not, and puts it back."""
    rubrics: list[Rubric] = []
    """Yes/no questions about the agent's last message or the conversation, where yes passes."""
    check: str | None = Field(None, json_schema_extra={"pattern": CHECK})
    """`module:function` in the domain's folder. It takes (start, final, conversation)."""

    @field_validator("check")
    @classmethod
    def _names_a_function(cls, check: str | None) -> str | None:
        if check is not None and not re.fullmatch(CHECK, check):
            raise ValueError("write module:function, such as checks:is_fair for checks.py")
        return check
