"""An audit as a document, for the terminal and for a page."""

from collections.abc import Iterator
from decimal import Decimal
from typing import get_args

from twentyfold.pricing.audit.record import (
    Audit,
    Charge,
    Figures,
    Money,
    PricingFinding,
    Standing,
    WhatIf,
)
from twentyfold.pricing.rates import plain, tier_name
from twentyfold.pricing.snapshot_view import source_blocks
from twentyfold.report import numbers
from twentyfold.report.blocks import Tone
from twentyfold.report.document import (
    Axis,
    Block,
    Column,
    Document,
    Notice,
    Point,
    Scatter,
    Section,
    Table,
    Text,
)

_TONES: dict[str, Tone] = {"problem": "bad", "warning": "warning", "note": "info"}
_COSTS = (Column("Cost", "usd"), Column("Per success", "usd"), Column("Per dependable task", "usd"))


def audit_document(audit: Audit) -> Document:
    sections = {
        "Costs": _costs(audit),
        "Where the money went": [_money(name, money) for name, money in audit.money.items()],
        "Do the rates look right?" if audit.prices else "Do the figures follow?": _checks(audit),
        "What if": [block for outcome in audit.what_if for block in _what_if(outcome, audit)],
        "How fragile is the ranking?": _fragility(audit),
    }
    written = [Section(title, list(blocks)) for title, blocks in sections.items()]
    return Document("Pricing audit", [s for s in written if s.blocks], audit.source)


def _names(names: list[str]) -> str:
    return ", ".join(names) or "no model"


def _three_costs(model: Figures) -> list[Decimal | None]:
    return [model.cost_usd, model.cost_per_success_usd, model.cost_per_dependable_task_usd]


def _costs(audit: Audit) -> Iterator[Block]:
    bill = [Column("Whole bill", "usd")] if audit.money else []
    yield Table(
        ["Model", Column("pass@1", "percent"), Column("Dependable tasks", "count"), *_COSTS, *bill],
        [
            [name, m.pass_at_1, m.observed_k_of_k, *_three_costs(m), *[m.bill_usd] * len(bill)]
            for name, m in audit.models.items()
        ],
        note="Costs are the agent's alone. A dash is unknown or undefined.",
    )
    yield Text(f"Frontier by cost per success: {_names(audit.frontier)}")
    yield Text(f"Frontier by cost per dependable task: {_names(audit.dependable_frontier)}")
    if apart := [name for name, model in audit.models.items() if not model.contends]:
        yield Notice(f"Kept off as incomplete, or scripted among real models: {_names(apart)}.")
    if audit.estimated:
        yield Notice(f"Scripted, with estimated usage that nobody paid: {_names(audit.estimated)}.")
    field = {name: model for name, model in audit.models.items() if model.contends}
    yield Scatter(
        "Cost per success",
        Axis("Cost per success", "usd", log=True),
        Axis("pass@1", "percent"),
        [Point(name, m.cost_per_success_usd, m.pass_at_1) for name, m in field.items()],
        audit.frontier,
    )
    yield Scatter(
        "Cost per dependable task",
        Axis("Cost per dependable task", "usd", log=True),
        Axis("Tasks that passed every repeat", "count"),
        [Point(n, m.cost_per_dependable_task_usd, m.observed_k_of_k) for n, m in field.items()],
        audit.dependable_frontier,
    )


def _money(name: str, money: Money) -> Block:
    if not money.charges:
        return Text(f"{name}: no usage is recorded.")
    amounts = [*(charge.usd for charge in money.charges), money.agent_usd, money.bill_usd]
    places = max([2, *(len(plain(usd).partition(".")[2]) for usd in amounts if usd)])

    def exact(usd: Decimal | None) -> str | None:
        return None if usd is None else f"${usd:,.{places}f}"

    def row(charge: Charge) -> list[str | numbers.Number]:
        role = f"{charge.role}, replaced" if charge.replaced else charge.role
        what = tier_name(charge.token_class, charge.above)
        if charge.charged_as not in (None, charge.token_class):
            what += f" (as {charge.charged_as})"
        return [role, what, charge.count, charge.rate, exact(charge.usd)]

    per = "Rate per million"
    if any(charge.token_class == "request" for charge in money.charges):
        per += ", or per request"
    return Table(
        ["Role", "Class", Column("Tokens", "count"), Column(per, "rate"), Column("USD", "usd")],
        [
            *map(row, money.charges),
            ["agent alone", "", "", "", exact(money.agent_usd)],
            ["whole bill", "", "", "", exact(money.bill_usd)],
        ],
        title=name,
    )


def _checks(audit: Audit) -> Iterator[Block]:
    if audit.prices:
        yield from source_blocks({price.place: price for price in audit.prices})
    for subject in dict.fromkeys(check.subject for check in audit.rate_checks):
        own = [check for check in audit.rate_checks if check.subject == subject]
        if all(check.agrees for check in own):
            agreed = f"{len(own)} rates agree with genai-prices ({own[0].reference})"
            yield Notice(f"{subject}: {agreed}.", "good")
    if audit.bill_checks:
        dollars = [Column("Billed", "usd"), Column("At list rates", "usd")]
        yield Table(
            ["Model", "Role", Column("Requests", "count"), *dollars],
            [[c.model, c.role, c.requests, c.billed_usd, c.list_usd] for c in audit.bill_checks],
            title="What the provider said it billed",
        )
    elif audit.prices:
        yield Notice("No provider said what it billed, so there is no bill to compare.")
    levels = get_args(PricingFinding.model_fields["level"].annotation)
    for finding in sorted(audit.findings, key=lambda finding: levels.index(finding.level)):
        yield Notice(f"{finding.subject}: {finding.message}.", _TONES[finding.level])
    if audit.holds and audit.prices:
        yield Notice("Usage x rates gives the totals in metrics.json.", "good")
    elif audit.holds:
        yield Notice("No stated figure contradicts the rest of its row.", "good")


def _what_if(outcome: WhatIf, audit: Audit) -> Iterator[Block]:
    title = f"If {outcome.description}"
    changed = {
        name: model
        for name, model in outcome.models.items()
        if (model.cost_usd, model.bill_usd, model.cost_per_success_usd)
        != ((was := audit.models[name]).cost_usd, was.bill_usd, was.cost_per_success_usd)
    }
    untested = ""
    if outcome.untested:
        untested = (
            f" Not tested for {_names(outcome.untested)}: {outcome.notes[outcome.untested[0]]}."
        )
    if not changed:
        everyone = len(outcome.untested) == len(outcome.models)
        yield Text(f"{title}: {'unknown' if everyone else 'no cost changes'}.{untested}")
        return
    rows: list[list[str | numbers.Number]] = []
    for name, model in changed.items():
        before, after = audit.models[name].cost_usd, model.cost_usd
        change = f"{after / before - 1:+.1%}" if before and after is not None else None
        rows.append([name, change, *_three_costs(model), *[model.bill_usd] * bool(audit.money)])
    bill = [Column("Whole bill", "usd")] if audit.money else []
    notes = [f"{name}: {outcome.notes[name]}." for name in changed if name in outcome.notes]
    yield Table(
        ["Model", Column("Change", "percent"), *_COSTS, *bill], rows, title, " ".join(notes)
    )
    moves = [
        f"{_names(names)} {verb}{'s' * (len(names) == 1)} the {which}."
        for which, move in (
            ("frontier", outcome.frontier_change),
            ("dependable frontier", outcome.dependable_frontier_change),
        )
        for verb, names in (("enter", move.enters), ("leave", move.leaves))
        if names
    ]
    yield Text((" ".join(moves) or "Neither frontier changes.") + untested)


def _fragility(audit: Audit) -> Iterator[Block]:
    resampled = [Column("On when resampled", "percent")] if audit.resamples else []
    for title, standings in (
        ("By cost per success", {n: m.frontier for n, m in audit.models.items()}),
        (
            "By cost per dependable task",
            {n: m.dependable_frontier for n, m in audit.models.items()},
        ),
    ):
        rows = [
            [
                name,
                "on" if s.on else "off",
                _turn(s),
                s.rival or "",
                *[s.resampled] * len(resampled),
            ]
            for name, s in standings.items()
            if s
        ]
        if rows:
            yield Table(["Model", "Frontier", "Price change", "Against", *resampled], rows, title)
    if audit.resamples:
        yield Text(f"Tasks were resampled {audit.resamples:,} times, each keeping its trials.")


def _turn(standing: Standing) -> str:
    if standing.price_change is None:
        return "stays at any price" if standing.on else "off at any price"
    return f"{'leaves' if standing.on else 'enters'} at {standing.price_change:+.1%}"
