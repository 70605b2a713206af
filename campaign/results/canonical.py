"""Whether a result can be quoted as the score, and how it differs from the published set-up."""

from collections.abc import Iterator, Mapping, Sequence

from twentyfold.records.metrics import ModelMetrics
from twentyfold.records.pins import Pins
from twentyfold.records.variant_pins import USER, variant_labels
from twentyfold.tasks.formats import format_named
from twentyfold.text.numbers import counted


def is_imported(pins: Pins) -> bool:
    return any("imported" in settings for settings in pins.models.values())


def is_state_only(pins: Pins) -> bool:
    return format_named(pins.data.format).is_state_only(pins.judge is not None, lambda: pins.data)


def not_canonical_because(pins: Pins, models: Mapping[str, ModelMetrics]) -> list[str]:
    """Empty for the whole suite, run to the end from clean pins and graded in full."""
    reasons = differs_from_published(pins) if is_imported(pins) else list(_set_up_faults(pins))
    for name, model in models.items():
        if not model.complete:
            owed = [f"{counted(model.errors, 'error')} outstanding"] if model.errors else []
            owed += [f"{counted(model.not_run, 'trial')} not run"] if model.not_run else []
            reasons.append(f"{name} has {' and '.join(owed)}.")
    return reasons


def _set_up_faults(pins: Pins) -> Iterator[str]:
    data = pins.data
    if len(pins.tasks) < data.task_count:
        yield f"It covers {len(pins.tasks):,} of the suite's {data.task_count:,} tasks."
    if variants := [name for name, settings in pins.models.items() if variant_labels(settings)]:
        users = any(USER in pins.models[name] for name in variants)
        what = "faults, remedies or other users" if users else "faults or remedies"
        yield f"It has variants, with {what}: {_some(variants)}."
    if pins.choose:
        yield "With `choose`, it has only the trials that could change the choice."
    elif pins.sample:
        yield f"It is a short night for {_some(list(pins.sample))}, with only some of the trials."
    if format_named(data.format).needs_release and data.release is None:
        yield "`suite.release` names no release."
    if data.modified:
        yield f"The suite has uncommitted changes: {_some(data.modified)}."
    if pins.uncommitted:
        yield (
            f"No clone could reproduce it: {_some(pins.uncommitted)} has uncommitted files. "
            "Commit them and run again, which pays for nothing twice."
        )
    if pins.framework.modified:
        yield "Twentyfold's source has uncommitted changes."
    elif pins.framework.commit is None:
        yield "The commit of this copy of Twentyfold is unknown."
    if pins.protocol and (pins.protocol.modified or not pins.protocol.commit):
        yield "`suite.framework` is not a git checkout without changes."
    if data.clock == "wall":
        yield "Tools saw the wall clock, so the result depends on the day it ran."
    if is_state_only(pins):
        yield "Rubrics were not judged (`judge: none`), so it is state-only."
    if data.search == "embedded":
        yield "Policy search was with MiniLM, not Typesense's e5-small."


def differs_from_published(pins: Pins) -> list[str]:
    format = format_named(pins.data.format)
    return [format.imported] if is_imported(pins) else list(format.differences(pins))


def _some(names: Sequence[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
