"""Hold a tag's name and message against its result. Later nights and budgets trust that message."""

from collections.abc import Iterator
from decimal import Decimal

from twentyfold.campaign.comparing.pair import common_tasks, rate_change
from twentyfold.campaign.comparing.sides import sides_in, sides_of_tag
from twentyfold.campaign.nightly.record import ModelNight, Night
from twentyfold.campaign.params import Params
from twentyfold.campaign.publishing.publish import subject_of
from twentyfold.campaign.publishing.published import PREFIX, Checkout, PublishedTag, tags
from twentyfold.campaign.reproducing.record import Reproduction
from twentyfold.errors import TwentyfoldError
from twentyfold.metrics import Metrics, ModelMetrics
from twentyfold.pricing.card import RateCard
from twentyfold.report import numbers
from twentyfold.schema import Json, Record
from twentyfold.stats.regression_test import cautious_pairs, gate
from twentyfold.store.files import read_json

_CHECKED = {"campaign", "tag", "status", "exit_status", "spent_usd", "spent_is_partial"}
_WORDS = {"format", "models", "checks", "problems"}
_OF_A_CHECK = {
    *("model", "against", "role", "tasks", "before", "after", "p_value", "regressed"),
    *("worst_tasks", "changed_pins"),
}
_ROUNDING = 1e-6


def check_tag(result: Checkout, params: Params, report: Reproduction) -> None:
    metrics, campaign = result.results.metrics(), result.pins.campaign
    named = {result.ref, PREFIX + result.ref, PREFIX + campaign}
    own = [t for t in tags(result.workspace) if t.commit == result.commit and t.name in named]
    if params.campaign != campaign and not campaign.startswith(f"{params.nightly.name}-"):
        report.false_claims.append(f"params.yaml names campaign {params.campaign}, not {campaign}")
    for tag in own:
        faults = []
        if tag.name != PREFIX + campaign:
            report.notes.append(f"{tag.name} is another name for campaign {campaign}.")
        if tag.subject.startswith("Publish ") and tag.subject != subject_of(metrics):
            faults.append(f"its message says `{tag.subject}`, not `{subject_of(metrics)}`")
        if tag.night:
            faults += _own_figures(tag, tag.night, metrics, report)
            faults += _spending(result, tag.night, metrics, report)
            _comparisons(result, tag.night, report)
        elif tag.body:
            report.unverified.append(f"The free text in the message of {tag.name}")
        claim = f"The message of {tag.name} agrees with the result"
        report.settle(claim, [f"{tag.name}: {fault}" for fault in faults])


def _own_figures(
    tag: PublishedTag, night: Night, metrics: Metrics, report: Reproduction
) -> Iterator[str]:
    settled = night.model_copy(update={"status": "ok", "exit_status": 0})
    settled.settle()
    right = {"campaign": metrics.campaign, "tag": PREFIX + metrics.campaign}
    yield from _unlike(night, right | settled.model_dump(include={"status", "exit_status"}), "")
    if night.models.keys() != metrics.models.keys():
        yield f"its message has the models {', '.join(night.models)}"
        return
    shared = ModelNight.model_fields.keys() & ModelMetrics.model_fields.keys() - {"warnings"}
    others = _stated(night) - _CHECKED - _WORDS
    for name, said in night.models.items():
        model = metrics.models[name]
        yield from _unlike(said, {key: getattr(model, key) for key in sorted(shared)}, f"{name}'s ")
        if dropped := [warning for warning in model.warnings if warning not in said.warnings]:
            yield f"its message leaves out a warning about {name}: {dropped[0].rstrip('.')}"
        others |= _stated(said) - shared - {"warnings"}
    if others:
        report.unverified.append(f"In the message of {tag.name}: {', '.join(sorted(others))}")


def _stated(record: Record) -> set[str]:
    return set(record.model_dump(exclude_defaults=True))


def _unlike(said: Record, right: dict[str, Json], whose: str) -> Iterator[str]:
    for key, value in right.items():
        stated = getattr(said, key)
        both = isinstance(stated, float) and isinstance(value, float)
        if abs(stated - value) > _ROUNDING * abs(value) if both else stated != value:
            yield f"its message gives {whose}{key} as {stated}, and the result gives {value}"


def _spending(
    result: Checkout, night: Night, metrics: Metrics, report: Reproduction
) -> Iterator[str]:
    """A night may have paid for more than its result holds, but never for less."""
    card, paid = read_json(result.results.rates_path, RateCard), Decimal(0)
    for name in metrics.models:
        meter = card.meter(name)
        costs = (meter.paid(line.requests) for line in result.results.model(name).usage())
        paid += sum(filter(None, costs))
    excess = float(night.spent_usd - paid)
    said = f"{numbers.usd(night.spent_usd)} was spent, and its requests cost {numbers.usd(paid)}"
    if abs(excess) > _ROUNDING * max(1, float(paid)):
        if excess < 0:
            yield f"its message says that {said}"
        else:
            report.unverified.append(f"The tag says that {said}. Discarded trials may explain it")
    unknown = (m.bill_usd is None and "scripted" not in m.labels for m in metrics.models.values())
    yield from _unlike(night, {"spent_is_partial": any(unknown)}, "")


def _comparisons(result: Checkout, night: Night, report: Reproduction) -> None:
    if not night.checks:
        return
    tonight = sides_in(result.results, night.campaign)
    try:
        refs = {check.against for check in night.checks}
        earlier = {ref: sides_of_tag(result.workspace, ref) for ref in sorted(refs)}
    except TwentyfoldError as error:
        report.unverified.append(f"The night's comparisons: {str(error).rstrip('.')}")
        return
    pairs = [(earlier[c.against][c.model], tonight[c.model]) for c in night.checks]
    tests = gate([cautious_pairs(before.tasks, after.tasks) for before, after in pairs])
    faults: list[str] = []
    for check, (before, after), test in zip(night.checks, pairs, tests, strict=True):
        change = rate_change(before, after, common_tasks(before, after))
        right = {"tasks": change.tasks, "before": change.a, "after": change.b} | test._asdict()
        faults += _unlike(check, right, f"{check.model}'s check against {check.against}, ")
    others = sorted({key for check in night.checks for key in _stated(check)} - _OF_A_CHECK)
    if others:  # They may change what the figures above mean.
        report.unverified += [f"In the night's comparisons: {', '.join(others)}", *faults]
    for fault in () if others else faults:
        report.doubt(f"{night.tag}: {fault}")
    if not faults:
        report.verified.append("The night's comparisons with earlier results")
