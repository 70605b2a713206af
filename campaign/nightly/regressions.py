"""Check a night's models against their last good night and their baseline."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple

from twentyfold.campaign.comparing.pair import common_tasks, pin_changes, rate_change
from twentyfold.campaign.comparing.sides import Side, sides_in, sides_of_tag
from twentyfold.campaign.nightly.record import GateCheck, Night
from twentyfold.campaign.nightly.settings import NightlySettings
from twentyfold.campaign.publishing import published
from twentyfold.campaign.publishing.published import PublishedTag
from twentyfold.errors import TwentyfoldError
from twentyfold.stats.regression_test import cautious_pairs, gate
from twentyfold.store.results import Results

_WORST_SHOWN = 5


class _Reference(NamedTuple):
    role: Literal["last good night", "baseline"]
    ref: str


def check_night(
    workspace: Path, settings: NightlySettings, earlier: Sequence[PublishedTag], night: Night
) -> None:
    """Add the checks of the working results to `night`, or the reasons some could not be made."""
    if settings.baseline:
        # Moving the baseline to a later night accepts that night's level.
        commit = published.resolve(workspace, settings.baseline)
        start = max((i + 1 for i, tag in enumerate(earlier) if tag.commit == commit), default=0)
        earlier = earlier[start:]
    loaded: dict[str, dict[str, Side]] = {}
    found: list[tuple[_Reference, Side, Side]] = []
    for name, tonight in sides_in(Results(workspace / "results"), night.campaign).items():
        for reference in _references(name, earlier, settings.baseline):
            if reference.ref not in loaded:
                loaded[reference.ref] = _load(workspace, reference.ref, night)
            before = loaded[reference.ref].get(name)
            if before and common_tasks(before, tonight):
                found.append((reference, before, tonight))
            elif loaded[reference.ref]:
                night.models[name].warnings.append(f"{reference.ref} has no trials to compare.")
    checks = gate([cautious_pairs(before.tasks, after.tasks) for _, before, after in found])
    for (reference, before, after), check in zip(found, checks, strict=True):
        change = rate_change(before, after, common_tasks(before, after))
        night.checks.append(
            GateCheck(
                model=after.model,
                against=reference.ref,
                role=reference.role,
                tasks=change.tasks,
                before=change.a,
                after=change.b,
                p_value=check.p_value,
                regressed=check.regressed,
                worst_tasks=_worst_tasks(before, after) if check.regressed else [],
                changed_pins=[pin.pin for pin in pin_changes(before, after)][:_WORST_SHOWN],
            )
        )


def _references(
    model: str, earlier: Sequence[PublishedTag], baseline: str | None
) -> Iterator[_Reference]:
    sound = [
        (tag.name, tag.night.models[model])
        for tag in earlier
        if tag.night and model in tag.night.models and model not in tag.regressions
    ]
    # A model that never gets through a night without an error must still be watched.
    good = [name for name, result in sound if result.complete] or [
        name for name, result in sound if result.pass_at_1_graded is not None
    ]
    if good:
        yield _Reference("last good night", good[-1])
    if baseline:
        yield _Reference("baseline", baseline)
    elif len(good) > 1:
        yield _Reference("baseline", good[0])


def _load(workspace: Path, ref: str, night: Night) -> dict[str, Side]:
    try:
        return sides_of_tag(workspace, ref)
    except TwentyfoldError as error:
        night.problems.append(f"Could not compare with {error}")
        return {}


def _worst_tasks(before: Side, after: Side) -> list[str]:
    falls = {}
    for task in common_tasks(before, after):
        old, new = before.tasks[task].graded, after.tasks[task].graded
        if old.trials and new.trials and Fraction(*old) > Fraction(*new):
            falls[task] = Fraction(*new) - Fraction(*old)
    return sorted(falls, key=falls.__getitem__)[:_WORST_SHOWN]
