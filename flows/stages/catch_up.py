"""Bring the journal up to date with killed workers, pulled results and new rates."""

from flows.running.adoption import adopt, books_note
from flows.running.pipeline import Pipeline
from flows.stages.context import Context
from twentyfold.errors import BadInput
from twentyfold.schema import digest


def catch_up(context: Context) -> None:
    plan, results, journal = context.plan, context.workspace.results, context.journal
    context.ledger.recover()
    adopt(plan, results, journal)
    if behind := _known_only_to_git(context):
        for model in behind:
            Pipeline(plan.root).pull(model)
        adopt(plan, results, journal)
    for model in _known_only_to_git(context):
        if not plan.is_scripted(model):
            raise BadInput(
                f"results/{model}: campaign {plan.params.campaign} already has paid trials that "
                "are not here, and `dvc pull` failed. Fetch them, or give the campaign a new name."
            )
    meters = {s.fingerprint: plan.card.meter(m) for m in plan.agents for _, s in plan.work(m)}
    priced = digest([plan.card.model_dump(mode="json"), list(meters)])
    if journal.note(books_note(plan)) != priced:
        context.ledger.recount(meters)
        journal.set_note(books_note(plan), priced)


def _known_only_to_git(context: Context) -> list[str]:
    """Models whose metrics count more finished trials than are here, as after a clone or a pull."""
    results, campaign = context.workspace.results, context.plan.params.campaign
    if not results.metrics_path.exists() or (metrics := results.metrics()).campaign != campaign:
        return []
    return [
        model
        for model, figures in metrics.models.items()
        if model in context.plan.agents
        and context.journal.tally(campaign, model, 0).done < figures.trials - figures.errors
    ]
