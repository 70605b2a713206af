"""Reduce a results folder to metrics.json and the tables that DVC plots."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from importlib import resources
from itertools import chain
from pathlib import Path
from typing import get_args

from twentyfold.campaign.results.canonical import (
    differs_from_published,
    is_state_only,
    not_canonical_because,
)
from twentyfold.campaign.results.choice import replayed, with_savings
from twentyfold.campaign.results.experiment import experiment_figures
from twentyfold.campaign.results.reruns import add_frontier_reruns, add_rerun_intervals
from twentyfold.campaign.results.tallies import ReplyTally, tally_endings
from twentyfold.campaign.results.users import user_figures
from twentyfold.files import replacing, write_json
from twentyfold.pricing.cost import Totals, stated_cost, totals
from twentyfold.pricing.frontier import cost_per_dependable_task, cost_per_success, frontiers
from twentyfold.records.metrics import CHOOSE, RECORDED_CHANGE, SHORT_NIGHT, Metrics, ModelMetrics
from twentyfold.records.pins import Pins
from twentyfold.records.variant_pins import user_of, variant_labels
from twentyfold.records.verdict import Signature, WeakGrader
from twentyfold.report.wording import ENDS
from twentyfold.stats.method import CURRENT, Method
from twentyfold.stats.outcomes import TaskOutcomes, by_domain, curve_of, summarise, tasks_of
from twentyfold.stats.rates import pass_at_1
from twentyfold.store.results import ModelFiles, Results
from twentyfold.tasks.formats import format_named
from twentyfold.text.numbers import counted, percent

_REFUSALS = ("context_overflow", "input_refused", "user_refused", "tool_crash", "backend_broken")
_WHY = {end: ENDS[end] for end in _REFUSALS} | {
    "judge_refused": "the judge could not take what the agent had written"
}
_PLOT_TEMPLATE = "by_model.json"
_COST_COLUMNS = (
    "pass_at_1",
    "cost_per_success_usd",
    "observed_k_of_k",
    "cost_per_dependable_task_usd",
    "cost_usd",
)


def write_metrics(results: Results, method: Method = CURRENT) -> Metrics:
    """The same trials give the same bytes. Files are read a line at a time."""
    pins = results.pins()
    chooser = replayed(results, pins, pins.choose) if pins.choose else None
    if chooser:
        pins = pins.model_copy(update={"sample": chooser.sample})
    models, spreads = {}, {}
    curves: list[Sequence[object]] = []
    for name in pins.models:
        files, tasks = results.model(name), outcomes_of(results, pins, name)
        models[name] = _model_metrics(files, pins, name, tasks.values(), method)
        spreads[name] = add_rerun_intervals(models[name], tasks, files.costs())
        curves += [(name, p.k, p.pass_at_k, p.pass_hat_k) for p in curve_of(tasks.values(), method)]
    reasons = not_canonical_because(pins, models)
    frontier, dependable_frontier = frontiers(models)
    metrics = Metrics(
        statistics=method.version,
        campaign=pins.campaign,
        complete=all(model.complete for model in models.values()),
        canonical=not reasons,
        not_canonical_because=reasons,
        differs_from_published=differs_from_published(pins),
        frontier=frontier,
        dependable_frontier=dependable_frontier,
        # Stopping early gives a task that seldom fails the weight of one that always does.
        mean_signature_shares={} if pins.stop_on_failure else _mean_shares(models.values()),
        models=models,
        experiment=experiment_figures(results, pins, method),
        users=user_figures(pins, lambda name: outcomes_of(results, pins, name)),
    )
    add_frontier_reruns(metrics, spreads)
    if chooser:
        metrics.chosen, metrics.choice = chooser.chosen, with_savings(chooser, results, models)
        metrics.complete &= not metrics.choice.unsettled_because
    costs = [(name, *(getattr(m, key) for key in _COST_COLUMNS)) for name, m in models.items()]
    plots = results.plots_path
    _write_csv(plots / "pass_at_k.csv", ("model", "k", "pass_at_k", "pass_hat_k"), curves)
    _write_csv(plots / "cost.csv", ("model", *_COST_COLUMNS), costs)
    # DVC's own templates cannot tell models apart, and draw an unknown cost at zero.
    with replacing(plots / _PLOT_TEMPLATE) as file:
        file.write(
            resources.files("twentyfold.campaign")
            .joinpath("templates", _PLOT_TEMPLATE)
            .read_bytes()
        )
    write_json(results.metrics_path, metrics)
    return metrics


def outcomes_of(results: Results, pins: Pins, model: str) -> dict[str, TaskOutcomes]:
    """How each of a model's trials came out, by task."""
    files = results.model(model)
    return tasks_of(pins, model, chain(files.verdicts(), files.errors()), str(files.folder))


def _model_metrics(
    files: ModelFiles, pins: Pins, name: str, tasks: Collection[TaskOutcomes], method: Method
) -> ModelMetrics:
    effects: Counter[str] = sum((task.effects for task in tasks), Counter())
    fooled: Counter[str] = sum((task.weak_graders for task in tasks), Counter())
    model = ModelMetrics(
        **dict(summarise(tasks, pins.repeats, method)),
        complete=all(task.complete for task in tasks),
        trials_saved=sum(task.saved for task in tasks) if pins.stop_on_failure else None,
        effects={kind: effects[kind] for kind in ("wrong", "missing", "extra")},
        weak_graders={grader: fooled[grader] for grader in get_args(WeakGrader)},
        domains={
            d: summarise(group, pins.repeats, method) for d, group in by_domain(tasks).items()
        },
    )
    if format_named(pins.data.format).reports_pass_hat:
        model.pass_hat = _pass_hat(tasks, method)
        for domain, group in by_domain(tasks).items():
            model.domains[domain].pass_hat = _pass_hat(group, method)
    checked = [task.flagged for task in tasks if task.flagged is not None]
    model.failures_flagged = sum(checked) if checked and name not in pins.sample else None
    cost = totals(files.costs())
    model.cost_usd = _dollars(cost.agent_usd)
    model.bill_usd = _dollars(cost.bill_usd)
    model.payable_usd = _dollars(cost.payable_usd)
    model.cost_notes = cost.notes
    if "imported" in pins.models[name]:
        model.recorded_cost_usd = _dollars(stated_cost(files.usage()))
    if name in pins.sample:
        model.trials_saved = sum(task.saved for task in tasks)
        model.effects, model.weak_graders = {}, {}
    if pins.choose or (pins.stop_on_failure and name not in pins.sample):
        common = min(task.sample_size for task in tasks)
        first = totals(line for line in files.costs() if line.repeat < common).agent_usd
        first_passes = sum(task.attempted.passed for task in tasks)
        model.cost_per_success_usd = _dollars(cost_per_success(first, first_passes))
    elif name not in pins.sample:
        model.cost_per_success_usd = _dollars(cost_per_success(cost.agent_usd, model.passed))
        per_task = cost_per_dependable_task(cost.agent_usd, model.observed_k_of_k)
        model.cost_per_dependable_task_usd = _dollars(per_task)
    is_own = bool({"files", "served"} & pins.models.get(name, {}).keys())
    replies, endings = ReplyTally(files.usage(), is_own=is_own), tally_endings(files)
    answers = replies.answered_by()
    model.answered_by = sorted({answer for own in answers for answer in own})
    model.warnings += [
        f"the answering model or provider changed during the run: {', '.join(own)}."
        for own in answers
        if len(own) > 1
    ]
    model.warnings += replies.warnings()
    model.cut_short = {end: endings.ends[end] for end in _WHY if endings.ends[end]}
    model.warnings += [
        f"{counted(count, 'trial')} cut short and graded as the agent's doing: {_WHY[end]}."
        for end, count in model.cut_short.items()
    ]
    if crashes := endings.crashes:
        model.crashed, (commonest, times) = crashes.total(), crashes.most_common(1)[0]
        model.warnings.append(
            f"{counted(model.crashed, 'trial')} crashed, and failed. "
            f"In {times:,}, {commonest.removeprefix('Crashed: ')}"
        )
    restarted = replies.restarted
    model.restarted = len(restarted)
    model.pass_at_1_first_attempts = model.pass_at_1
    if restarted and model.pass_at_1 is not None:
        model.pass_at_1_first_attempts = rate = _first_attempts(pins, tasks, restarted)
        model.warnings.append(
            f"{counted(len(restarted), 'trial')} could not be continued and started over, which "
            f"may flatter it. pass@1 of first attempts is {percent(rate)}."
        )
    if model.not_run and model.pass_at_1 is not None:
        model.warnings.append("pass@1 and costs cover only the trials attempted so far.")
    model.labels = _labels(pins, name, cost, complete=model.complete)
    if endings.direct_access:
        model.labels.append(RECORDED_CHANGE)
    return model


def _pass_hat(tasks: Collection[TaskOutcomes], method: Method) -> list[float]:
    return [point.pass_hat_k for point in curve_of(tasks, method)]


def _first_attempts(
    pins: Pins, tasks: Collection[TaskOutcomes], restarted: set[tuple[str, int]]
) -> float | None:
    firsts = (
        replace(
            task, trials={n: ok and (name, n) not in restarted for n, ok in task.trials.items()}
        )
        for name, task in zip(pins.tasks, tasks, strict=True)
    )
    return pass_at_1([task.attempted for task in firsts])


def _labels(pins: Pins, name: str, cost: Totals, *, complete: bool) -> list[str]:
    settings = pins.models[name]
    ours = "imported" not in settings  # An imported run had a user and a judge of its own.
    applies = {
        "scripted": "scripted" in settings,
        "scripted user": ours and user_of(settings, pins.user) is None,
        "estimated cost": cost.estimated,
        "allocated cost": cost.allocated,
        "state-only": ours and is_state_only(pins),
        "imported": not ours,
        "served": "served" in settings,
        "stop-on-failure": pins.stop_on_failure,
        SHORT_NIGHT: name in pins.sample and not pins.choose,
        CHOOSE: pins.choose is not None,
        "incomplete": not complete,
    }
    return [label for label, holds in applies.items() if holds] + variant_labels(settings)


def _mean_shares(models: Iterable[ModelMetrics]) -> dict[str, float]:
    failing: list[Mapping[str, int]] = [m.signatures for m in models if any(m.signatures.values())]
    return {
        name: float(sum(Fraction(c[name], sum(c.values())) for c in failing) / len(failing))
        for name in get_args(Signature)
        if failing
    }


def _dollars(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    with replacing(path) as file:
        file.write(text.getvalue().encode())
