"""The split of a change in cost, as a document."""

from collections.abc import Iterator

from twentyfold.pricing.finance.movement import CAUSES, CostMove, CostMovement, Spend
from twentyfold.pricing.finance.rounding import places_for, written
from twentyfold.report import numbers
from twentyfold.report.document import Block, Column, Document, Notice, Section, Table, Text
from twentyfold.report.wording import LABELS

_CAUSES = {
    "trials": ("Number of trials", "More or fewer trials, each at the earlier cost of one"),
    "tokens": ("Tokens", "More or fewer tokens in a trial, reruns included"),
    "cache_share": ("Cache share", "More or less of the prompts read from or written to the cache"),
    "rates": ("Rates", "The later tokens at the later rates, in place of the earlier ones"),
}


def movement_document(found: CostMovement) -> Document:
    places = places_for(s.list_usd for move in found.moves for s in (move.before, move.after))
    causes = Table(
        ["Model", "Role", *(Column(_CAUSES[c][0], "usd") for c in CAUSES), Column("Change", "usd")],
        [[move.model, move.role, *_causes(move, places)] for move in found.moves],
    )
    facts = Table(
        [
            "Model",
            "Role",
            "Result",
            Column("Trials", "count"),
            Column("Tokens a trial", "count"),
            Column("Read from cache", "percent", "The share of prompt tokens."),
            Column("At list rates", "usd"),
            Column("Payable", "usd", "After service tiers and negotiated discounts."),
        ],
        [
            [move.model, move.role, side, *_facts(spend, places)]
            for move in found.moves
            for side, spend in (("before", move.before), ("after", move.after))
        ],
    )
    sections = [
        Section("", list(_summary(found, places))),
        Section("By model and role", [causes]),
        Section("What it rests on", [facts]),
    ]
    return Document("Why the cost moved", sections, f"From {found.before} to {found.after}")


def _summary(found: CostMovement, places: int) -> Iterator[Block]:
    before, after = (written([usd], places)[0] for usd in (found.before_usd, found.after_usd))
    yield Text(f"The whole bill at list rates went from {before} to {after}.")
    if found.causes:
        amounts = written([*found.causes.values()], places, "+")
        rows = [[_CAUSES[c][0], usd, _CAUSES[c][1]] for c, usd in zip(CAUSES, amounts, strict=True)]
        rows.append(["Change at list rates", *written([found.change_usd], places, "+"), ""])
        if found.terms_usd != 0:
            terms, payable = (
                written([usd], places, "+")[0]
                for usd in (found.terms_usd, found.payable_change_usd)
            )
            rows.append(["Tiers and discounts", terms, "The change in what they add or take off"])
            rows.append(["Change in payable", payable, ""])
        note = "The causes are applied one after another, in this order. Another order would shift "
        note += "amounts between them, and give the same sum."
        yield Table(["Cause", Column("Amount", "usd"), "Meaning"], rows, note=note)
    for move in found.moves:
        for name, spend in ((found.before, move.before), (found.after, move.after)):
            if spend.payable_usd is None:
                yield Notice(
                    f"{move.model}, {move.role}: an amount is unknown in {name}. "
                    f"`twentyfold prices audit {name.partition(':')[0]}` says why.",
                    "warning",
                )
    for model, labels in found.labels.items():
        yield Notice(f"{model}: {' '.join(LABELS[label] for label in labels)}")


def _causes(move: CostMove, places: int) -> list[str]:
    if move.causes is None:
        return written([None] * (len(CAUSES) + 1), places)
    parts = [*move.causes.values()]
    return written(parts, places, "+") + written([sum(parts[1:], parts[0])], places, "+")


def _facts(spend: Spend, places: int) -> list[numbers.Number | str]:
    return [
        spend.trials,
        spend.tokens / spend.trials if spend.trials else None,
        spend.cache_share,
        *(written([usd], places)[0] for usd in (spend.list_usd, spend.payable_usd)),
    ]
