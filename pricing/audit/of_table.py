"""Audit a published table: derive its figures again, and flag those that do not follow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from twentyfold.pricing.audit.questions import PriceChange, can_hold_together, require_priced
from twentyfold.pricing.audit.ranking import both_frontiers, what_if, with_standings
from twentyfold.pricing.audit.record import Audit, Figures, PricingFinding, WhatIf
from twentyfold.pricing.frontier import cost_per_dependable_task
from twentyfold.pricing.table import PublishedTable, Row


def audit_table(table: PublishedTable, changes: Sequence[PriceChange] = ()) -> Audit:
    models = {row.model: _figures(row, table) for row in table.rows}
    frontier, dependable = both_frontiers(models)
    named = [replace(c, subject=table.find(c.subject).model) for c in changes]
    groups = [[change] for change in named]
    if len(named) > 1 and can_hold_together(named):
        groups.append(named)
    return Audit(
        source=f"{table.source} ({table.tasks} tasks x {table.repeats} repeats)",
        frontier=frontier,
        dependable_frontier=dependable,
        models=with_standings(models),
        findings=[finding for row in table.rows for finding in _findings(row, table)],
        what_if=[_changed(models, group) for group in groups],
    )


def _figures(row: Row, table: PublishedTable) -> Figures:
    cost = row.campaign_cost_usd
    share = None if row.pass_at_1 is None else row.pass_at_1 / 100
    figures = Figures(
        pass_at_1=share,
        tasks=table.tasks,
        observed_k_of_k=row.tasks_20_of_20,
        cost_usd=cost,
        cost_per_success_usd=row.cost_per_success_usd,
        cost_per_dependable_task_usd=row.cost_per_dependable_usd,
    )
    if cost is not None:
        successes = table.tasks * table.repeats * (share or 0)
        figures.cost_per_success_usd = cost / successes if successes else None
        figures.cost_per_dependable_task_usd = cost_per_dependable_task(cost, row.tasks_20_of_20)
    return figures


def _changed(models: dict[str, Figures], changes: Sequence[PriceChange]) -> WhatIf:
    keys = ("cost_usd", "cost_per_success_usd", "cost_per_dependable_task_usd")
    known = {
        name: {key: usd for key in keys if (usd := getattr(figures, key)) is not None}
        for name, figures in models.items()
    }
    after = dict(models)
    for change in changes:
        name = change.subject
        require_priced(name, [other for other in known if known[other]])
        known[name] = {key: usd * change.factor for key, usd in known[name].items()}
        after[name] = models[name].model_copy(update=known[name])
    if len(changes) == 1:
        return what_if("price_change", str(changes[0]), models, after)
    return what_if("together", f"all at once {', and '.join(map(str, changes))}", models, after)


def _slack(printed: Decimal) -> Decimal:
    """Half of the last printed digit. The floor allows for a spreadsheet's own arithmetic."""
    return Decimal(5).scaleb(max(min(int(printed.as_tuple().exponent), 0), -9) - 1)


def _findings(row: Row, table: PublishedTable) -> Iterator[PricingFinding]:
    for check, message in (*_cost_problems(row, table), *_count_problems(row, table)):
        yield PricingFinding(level="problem", check=check, subject=row.model, message=message)
    if mismatch := _domain_mismatch(row, table):
        # The weights are the benchmark's and not the table's, so this one cannot be certain.
        yield PricingFinding(
            level="warning", check="pass_at_1", subject=row.model, message=mismatch
        )
    if row.campaign_cost_usd is None and (row.cost_per_success_usd or row.cost_per_dependable_usd):
        message = (
            "no campaign cost is given, so its costs are taken as stated, unchecked. Fill in "
            "campaign_cost_usd, and `twentyfold prices audit --table FILE` checks them"
        )
        yield PricingFinding(
            level="warning", check="campaign_cost_usd", subject=row.model, message=message
        )


def _cost_problems(row: Row, table: PublishedTable) -> Iterator[tuple[str, str]]:
    """A figure follows when some values that round to the printed ones give it."""
    cost = row.campaign_cost_usd
    if cost is None:
        return
    per_percent = Decimal(table.tasks * table.repeats) / 100
    score = row.pass_at_1 or Decimal(0)
    divisors = {
        "cost_per_success_usd": (score * per_percent, _slack(score) * per_percent, "successes"),
        "cost_per_dependable_usd": (
            Decimal(row.tasks_20_of_20 or 0),
            Decimal(0),
            "dependable tasks",
        ),
    }
    for column, (count, doubt, noun) in divisors.items():
        stated: Decimal | None = getattr(row, column)
        if stated is None:
            continue
        if not count:
            yield column, f"{column} is ${stated}, but the row has no {noun} to divide by"
            continue
        low, high = (cost - _slack(cost)) / (count + doubt), (cost + _slack(cost)) / (count - doubt)
        if not low - _slack(stated) <= stated <= high + _slack(stated):
            derived = f"${cost:,} / {count:,.0f} {noun} is ${cost / count:.4f}"
            yield column, f"{column} is ${stated}, but {derived}"


def _count_problems(row: Row, table: PublishedTable) -> Iterator[tuple[str, str]]:
    solved, dependable = row.tasks_solved_once, row.tasks_20_of_20
    for column, count in (("tasks_solved_once", solved), ("tasks_20_of_20", dependable)):
        if count is not None and count > table.tasks:
            yield column, f"{column} is {count}, of only {table.tasks} tasks"
            return
    if solved is not None and dependable is not None and dependable > solved:
        yield "tasks_20_of_20", f"{dependable} tasks always pass, but only {solved} ever do"
    elif row.pass_at_1 is not None:
        # A task that is solved but not dependable passes between once and all times but one.
        sure = dependable or 0
        least = sure * table.repeats + (0 if solved is None else solved - sure)
        most = (table.tasks if solved is None else solved) * table.repeats
        if dependable is not None:
            most -= most // table.repeats - dependable
        low, high = (Decimal(100 * n) / (table.tasks * table.repeats) for n in (least, most))
        if not low - _slack(row.pass_at_1) <= row.pass_at_1 <= high + _slack(row.pass_at_1):
            allowed = f"its counts of tasks allow {low:.2f}% to {high:.2f}%"
            yield "pass_at_1", f"pass_at_1 is {row.pass_at_1}%, but {allowed}"


def _domain_mismatch(row: Row, table: PublishedTable) -> str | None:
    weights = table.domain_tasks
    if row.pass_at_1 is None or not weights or weights.keys() != row.domains.keys():
        return None
    mean = sum(row.domains[name] * weights[name] for name in weights) / Decimal(table.tasks)
    if abs(mean - row.pass_at_1) <= _slack(row.pass_at_1) + max(map(_slack, row.domains.values())):
        return None
    return f"pass_at_1 is {row.pass_at_1}%, but its domains, weighted by tasks, give {mean:.2f}%"
