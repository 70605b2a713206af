"""Audit a stored result from its own rate card and usage. Nothing is written."""

from collections.abc import Sequence
from datetime import date

from pricing.audit import checks, scenarios
from pricing.audit.entrant import Entrant
from pricing.audit.questions import PriceChange, RateOverride, require_priced
from pricing.audit.ranking import both_frontiers, what_if, with_standings
from pricing.audit.record import Audit, Figures, WhatIf
from pricing.audit.reference import rate_checks
from pricing.audit.resample import RESAMPLES, frontier_shares
from pricing.audit.scenarios import Case, Scenario
from pricing.card import RateCard
from pricing.frontier import contenders
from pricing.rates import Rates
from pricing.snapshot import Snapshot
from twentyfold.messages import Role
from twentyfold.store.files import read_json
from twentyfold.store.results import Results


def audit_result(
    results: Results,
    today: date,
    *,
    snapshots: Sequence[Snapshot] = (),
    overrides: Sequence[RateOverride] = (),
    changes: Sequence[PriceChange] = (),
) -> Audit:
    metrics = results.metrics()
    card = read_json(results.rates_path, RateCard)
    subjects = {**card.agents, "user": card.user, "judge": card.judge}
    for subject in [o.subject for o in overrides] + [c.subject for c in changes]:
        require_priced(subject, [name for name, p in subjects.items() if p and p.rates])
    field = contenders(metrics.models)
    entrants = {
        name: Entrant(results.model(name), stored, contends=name in field)
        for name, stored in metrics.models.items()
    }
    models = {name: entrant.figures(_rates(card, name)) for name, entrant in entrants.items()}
    frontier, dependable = both_frontiers(models)
    asked = [
        *scenarios.STANDARD,
        *map(scenarios.other_snapshot, snapshots),
        *map(scenarios.overridden, overrides),
        *map(scenarios.scaled, changes),
    ]
    audit = Audit(
        source=f"{metrics.campaign}, with the snapshot of {card.snapshot_date}",
        frontier=frontier,
        dependable_frontier=dependable,
        models=with_standings(models),
        findings=[],
        what_if=[_what_if(scenario, card, entrants, models) for scenario in asked],
        money={name: e.ledger.money(_rates(card, name)) for name, e in entrants.items()},
        prices=card.all_prices(),
        estimated=[name for name, m in metrics.models.items() if "estimated cost" in m.labels],
    )
    _check(audit, card, entrants, today)
    _resample(audit, card, entrants)
    return audit


def _rates(card: RateCard, name: str) -> dict[Role, Rates | None]:
    return {role: price.rates for role, price in card.prices(name).items()}


def _what_if(
    scenario: Scenario, card: RateCard, entrants: dict[str, Entrant], before: dict[str, Figures]
) -> WhatIf:
    after, agents = {}, {}
    for name, entrant in entrants.items():
        answers = {
            role: scenario.answer(Case(name, role, price, entrant.ledger))
            for role, price in card.prices(name).items()
        }
        rates = {role: answer.rates for role, answer in answers.items()}
        after[name] = entrant.figures(rates, all_roles=scenario.all_roles)
        if "agent" in answers:
            agents[name] = answers["agent"]
    outcome = what_if(scenario.name, scenario.description, before, after)
    outcome.notes = {name: answer.note for name, answer in agents.items() if answer.note}
    outcome.untested = [name for name, answer in agents.items() if answer.untested]
    return outcome


def _check(audit: Audit, card: RateCard, entrants: dict[str, Entrant], today: date) -> None:
    for price in audit.prices:
        compared = rate_checks(price, checks.rate_day(price, card))
        audit.rate_checks += compared
        audit.findings += checks.price_findings(price, card, compared, today)
    for name, entrant in entrants.items():
        prices = card.prices(name)
        audit.findings += checks.total_findings(name, audit.money[name], entrant.metrics)
        audit.findings += checks.usage_findings(name, entrant.ledger, prices)
        for check, finding in checks.bill_checks(name, entrant.ledger, prices):
            audit.bill_checks.append(check)
            audit.findings += [finding] if finding else []


def _resample(audit: Audit, card: RateCard, entrants: dict[str, Entrant]) -> None:
    by_success, by_dependable = frontier_shares(
        {
            name: entrants[name].by_task(rates)
            for name, model in audit.models.items()
            if model.frontier and (rates := _rates(card, name).get("agent"))
        }
    )
    for name in by_success:
        audit.resamples = RESAMPLES
        model = audit.models[name]
        if model.frontier:
            model.frontier.resampled = by_success[name]
        if model.dependable_frontier:
            model.dependable_frontier.resampled = by_dependable[name]
