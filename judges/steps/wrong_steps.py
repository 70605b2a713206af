"""From the writers of each effect to the steps that went wrong."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from twentyfold.judges.state.values import identical
from twentyfold.judges.steps.inferred import InferredWrites, named_values
from twentyfold.judges.steps.writes import MadeCall, Write, Writers
from twentyfold.records.verdict import Effect, WrongStep
from twentyfold.schema import Json
from twentyfold.suite import Call, StateComparison

_LONGEST_ARGUMENTS = 1000

_Try: TypeAlias = tuple[float, int]
"""How like a reference call one of the agent's is, and its number."""


def inferred_steps(
    found: Sequence[Effect],
    calls: Sequence[MadeCall],
    reference: Sequence[Call],
    states: StateComparison,
    outcome: int = 0,
) -> list[WrongStep]:
    """`reference` leads to that one of the acceptable outcomes."""
    agents = InferredWrites(calls, states, states.final)
    references = InferredWrites(
        [MadeCall(call) for call in reference], states, states.expected[outcome]
    )
    steps = wrong_steps(found, calls, agents, reference, references)
    return [step.model_copy(update={"inferred": True}) for step in steps]


def wrong_steps(
    found: Sequence[Effect],
    calls: Sequence[MadeCall],
    agents: Writers,
    reference: Sequence[Call],
    references: Writers,
) -> list[WrongStep]:
    """Every effect is in one step. The agent's own writes come first, in their order."""
    written: dict[int, list[int]] = defaultdict(list)
    omitted: dict[int, list[int]] = defaultdict(list)
    replaced: dict[int, list[Call]] = defaultdict(list)
    untraced = []
    for position, effect in enumerate(found):
        made = agents(effect)
        wanted = [] if effect.kind == "extra" else references(effect)
        if wanted and (not made or _stopped_short(made, calls, wanted, reference)):
            omitted[wanted[len(made) if made else _decisive(effect)].call].append(position)
        elif made:
            written[made[-1].call].append(position)
            replaced[made[-1].call] += (reference[write.call] for write in wanted)
        else:
            untraced.append(position)
    steps = [
        WrongStep(
            kind="wrote",
            effects=effects,
            call=number,
            expected=_expected(calls[number].call, replaced[number], calls),
            **_shown(calls[number].call),
        )
        for number, effects in sorted(written.items())
    ]
    tries = _tries(calls, reference) if omitted else {}
    for number, effects in sorted(omitted.items()):
        nearest = _nearest(reference[number], tries.get(number, ()), calls, reference)
        refused = nearest is not None and calls[nearest].refused
        steps.append(
            WrongStep(
                kind="refused" if refused else "omitted",
                effects=effects,
                call=nearest,
                **_shown(reference[number]),
            )
        )
    if untraced:
        steps.append(WrongStep(kind="untraced", effects=untraced))
    return steps


def _expected(call: Call, wanted: Sequence[Call], calls: Sequence[MadeCall]) -> str:
    """The arguments of the likest wanted call of the same tool, of those that were not made."""
    done = [made.call for made in calls if not made.refused]
    lacking = [other for other in wanted if other.tool == call.tool and other not in done]
    nearest = max(lacking, key=partial(_likeness, call), default=None)
    return _shown(nearest)["arguments"] if nearest else ""


def _likeness(one: Call, other: Call) -> float:
    return _share(set(named_values(one.arguments)), set(named_values(other.arguments)))


def _share(ours: set[tuple[str, str]], theirs: set[tuple[str, str]]) -> float:
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _decisive(effect: Effect) -> int:
    """A field holds what was written last, and a row is there since it was first written."""
    return 0 if effect.field is None else -1


def _stopped_short(
    made: list[Write], calls: Sequence[MadeCall], wanted: list[Write], reference: Sequence[Call]
) -> bool:
    """The agent wrote what the reference first writes, but not what it writes over that."""
    return len(made) < len(wanted) and all(
        calls[ours.call].call.tool == reference[theirs.call].tool
        and identical(ours.value, theirs.value)
        for ours, theirs in zip(made, wanted, strict=False)
    )


def _tries(calls: Sequence[MadeCall], reference: Sequence[Call]) -> dict[int, list[_Try]]:
    """For each reference call, the agent's calls of the same tool that are no closer to another."""
    tries = defaultdict(list)
    wanted = [set(named_values(call.arguments)) for call in reference]
    for number, made in enumerate(calls):
        given = set(named_values(made.call.arguments))
        same_tool = (at for at, call in enumerate(reference) if call.tool == made.call.tool)
        shares = {at: _share(given, wanted[at]) for at in same_tool}
        most = max(shares.values(), default=0)
        for at in (at for at, share in shares.items() if share == most):
            tries[at].append((most, number))
    return tries


def _nearest(
    wanted: Call, tries: Sequence[_Try], calls: Sequence[MadeCall], reference: Sequence[Call]
) -> int | None:
    """The agent's likeliest try at a reference call."""
    # The very same call is a try that wrote nothing, unless the reference just makes it more often.
    in_vain = sum(made.call == wanted for made in calls) >= reference.count(wanted)
    tries = [(s, n) for s, n in tries if calls[n].refused or in_vain or calls[n].call != wanted]
    return max(tries)[1] if tries else None


def _shown(call: Call) -> dict[str, Json]:
    text = json.dumps(_without_nulls(call.arguments), ensure_ascii=False, default=str)
    cut = text if len(text) <= _LONGEST_ARGUMENTS else f"{text[:_LONGEST_ARGUMENTS]}…"
    return {"tool": call.tool, "arguments": cut}


def _without_nulls(value: Json) -> Json:
    """A recorded reference may spell out every argument that it does not use."""
    if not isinstance(value, dict):
        return value
    given = {name: _without_nulls(inner) for name, inner in value.items() if inner is not None}
    return given if len(value) - len(given) > 2 else value | given
