"""Cost per success, cost per dependable task, and which models no other model beats."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TypeAlias, TypeVar

from twentyfold.records.metrics import ModelMetrics
from twentyfold.records.variant_pins import FAULTS, OTHER_USER, UPPER_BOUND

Money = TypeVar("Money", Decimal, float)
Number: TypeAlias = Decimal | float
Points: TypeAlias = Mapping[str, tuple[Number | None, Number | None]]


def cost_per_success(cost: Money | None, passed: int | None) -> Money | None:
    """The campaign's cost over its passed trials: one attempt at every task / (tasks x pass@1)."""
    return cost / passed if cost is not None and passed else None


def cost_per_dependable_task(cost: Money | None, dependable_tasks: int | None) -> Money | None:
    """The campaign's cost over the tasks that passed every repeat."""
    return cost_per_success(cost, dependable_tasks)


def frontier(points: Points) -> list[str]:
    """Of (cost, quality) points, those that no other beats on one and matches on the other.

    Cheapest first. Exact ties stay on together; a point with an unknown part is left off.
    """
    known = [(c, -q, n) for n, (c, q) in points.items() if c is not None and q is not None]
    kept: list[tuple[Number, Number, str]] = []
    for point in sorted(known):  # At one cost, the best comes first.
        if not kept or point[1] < kept[-1][1] or point[:2] == kept[-1][:2]:
            kept.append(point)
    return [name for _, _, name in kept]


def contenders(models: Mapping[str, ModelMetrics]) -> list[str]:
    """The models that may share a frontier: complete ones, and scripted only if all are.

    One that met faults or another user had other tasks, and an upper bound cannot be bought.
    """
    apart = {FAULTS, OTHER_USER, UPPER_BOUND}
    models = {n: m for n, m in models.items() if not apart & set(m.labels)}
    real = [n for n, m in models.items() if not {"scripted", "estimated cost"} & set(m.labels)]
    whole = {n for n, m in models.items() if m.complete and not m.ran_a_sample}
    return [name for name in real or models if name in whole]


def frontiers(models: Mapping[str, ModelMetrics]) -> tuple[list[str], list[str]]:
    """The frontier of cost per success, and that of cost per dependable task."""
    field = {name: models[name] for name in contenders(models)}
    return (
        frontier({n: (m.cost_per_success_usd, m.pass_at_1) for n, m in field.items()}),
        frontier(
            {n: (m.cost_per_dependable_task_usd, dependable_share(m)) for n, m in field.items()}
        ),
    )


def dependable_share(model: ModelMetrics) -> float | None:
    return model.observed_k_of_k / model.tasks if model.observed_k_of_k and model.tasks else None
