"""Both frontiers of a set of figures, and the price change that moves each model on or off."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TypeAlias

from twentyfold.pricing.audit.record import Figures, ModelAudit, Movement, Standing, WhatIf
from twentyfold.pricing.frontier import frontier

Field: TypeAlias = dict[str, tuple[Decimal, Decimal]]


def fields(models: Mapping[str, Figures]) -> tuple[Field, Field]:
    """The known (cost, quality) points by success, and by dependable task."""
    by_success, by_dependable = {}, {}
    for name, model in models.items():
        if not model.contends:
            continue
        if model.cost_per_success_usd is not None and model.pass_at_1 is not None:
            by_success[name] = model.cost_per_success_usd, model.pass_at_1
        if model.cost_per_dependable_task_usd is not None and model.observed_k_of_k:
            share = Decimal(model.observed_k_of_k) / model.tasks
            by_dependable[name] = model.cost_per_dependable_task_usd, share
    return by_success, by_dependable


def both_frontiers(models: Mapping[str, Figures]) -> tuple[list[str], list[str]]:
    by_success, by_dependable = fields(models)
    return frontier(by_success), frontier(by_dependable)


def with_standings(models: Mapping[str, Figures]) -> dict[str, ModelAudit]:
    by_success, by_dependable = fields(models)
    return {
        name: ModelAudit(
            **dict(figures),
            frontier=_standing(name, by_success),
            dependable_frontier=_standing(name, by_dependable),
        )
        for name, figures in models.items()
    }


def _standing(name: str, field: Field) -> Standing | None:
    """A model is on while it is cheaper than every model at least as good, so one price decides."""
    if name not in field:
        return None
    cost, quality = field[name]
    standing = Standing(on=name in frontier(field))
    rivals = [(c, other) for other, (c, q) in field.items() if other != name and q >= quality]
    if rivals:
        limit, standing.rival = min(rivals)
        standing.price_change = float(limit / cost - 1) if cost else None
    return standing


def what_if(
    name: str, description: str, before: Mapping[str, Figures], after: dict[str, Figures]
) -> WhatIf:
    old, new = both_frontiers(before), both_frontiers(after)
    moves = [
        Movement(enters=[m for m in now if m not in was], leaves=[m for m in was if m not in now])
        for was, now in zip(old, new, strict=True)
    ]
    return WhatIf(
        name=name,
        description=description,
        models=after,
        frontier=new[0],
        dependable_frontier=new[1],
        frontier_change=moves[0],
        dependable_frontier_change=moves[1],
    )
