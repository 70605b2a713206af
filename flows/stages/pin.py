"""The pin stage: verify, then write what each later stage depends on."""

from flows.cast import Cast
from flows.pins import listed, take_pins, verify_expected
from flows.plan import Plan
from flows.running.adoption import adopt
from flows.running.pipeline import Pipeline
from flows.stages import keys
from flows.stages.context import Context
from twentyfold.errors import BadInput, Stopped
from twentyfold.pins import Pins
from twentyfold.schema import digest
from twentyfold.store.files import write_json


def trials_pins(plan: Plan, model: str) -> str:
    fingerprints = [series.fingerprint for _, series in plan.work(model)]
    return digest([fingerprints, plan.params.repeats, plan.params.stop_on_failure])


def prepare(context: Context) -> Pins:
    """All that comes before the stage writes anything."""
    pins = check(context)
    _catch_up(context)
    _check_access(context, pins, owing(context))
    return pins


def owing(context: Context) -> list[str]:
    return [model for model in context.plan.agents if context.plan.owed(model, context.journal)]


def check(context: Context) -> Pins:
    """Refuse whatever would waste money, changing no result."""
    plan = context.plan
    pins = take_pins(plan)
    verify_expected(plan, pins)
    context.wait_for(plan.suite.validate())
    if plan.params.budget_usd is not None:
        free = {f"models.{name}" for name in plan.agents if plan.is_scripted(name)}
        if unpriced := [place for place in plan.card.unpriced() if place not in free]:
            raise BadInput(
                f"{unpriced[0]}: budget_usd cannot be kept without its rates. "
                "Give it a `price`, or remove budget_usd."
            )
    if pins.data.modified:
        context.tell(f"The suite differs from its commit: {listed(pins.data.modified)}.")
    return pins


def _check_access(context: Context, pins: Pins, models: list[str]) -> None:
    """See that the keys, and the search that these models' trials need, are there."""
    plan = context.plan
    if not models or plan.params.dask_scheduler:  # A cluster's workers have their own.
        return
    cast = Cast(plan)
    cast.user()
    if plan.judge:
        cast.endpoints.chat(plan.judge, "judge", "judge")
    for model in models:
        cast.agents(model)
    if pins.data.search and not all(map(plan.is_scripted, models)):
        context.wait_for(_check_search(plan))


async def _check_search(plan: Plan) -> None:
    from flows.doctor import search_problem

    if problem := await search_problem(plan.params.suite):
        error = Stopped if plan.params.suite.typesense else BadInput
        raise error(f"policy search: {problem} No model was called.")


def write(context: Context, pins: Pins) -> None:
    plan, results = context.plan, context.workspace.results
    source = pins.framework.source_hash
    for model in plan.agents:
        errors = results.model(model).errors_path
        owed = bool(plan.owed(model, context.journal))
        unjudged = errors.exists() and errors.stat().st_size > 0
        grading = [pins.judge, pins.prompts["judge"], pins.data.bundle_hash, source]
        keys.write(results, "trials", model, trials_pins(plan, model), owes=owed)
        keys.write(results, "judge", model, digest(grading), owes=unjudged)
        keys.write(results, "price", model, digest([pins.rates, source]))
    keys.prune(results, plan.agents)
    write_json(results.rates_path, plan.card)
    write_json(results.pins_path, pins)


def _catch_up(context: Context) -> None:
    """Bring the journal up to date with pulled results, and with workers that were killed."""
    plan = context.plan
    context.ledger.recover()
    _fetch_paid_results(context)
    adopted = adopt(plan, context.workspace.results, context.journal)
    books = f"books of {plan.params.campaign}"
    rates = digest(plan.card.model_dump(mode="json"))
    if adopted or context.journal.note(books) != rates:
        context.ledger.recount({model: plan.card.meter(model) for model in plan.agents})
        context.journal.set_note(books, rates)


def _fetch_paid_results(context: Context) -> None:
    """A fresh clone knows of this campaign's trials through git, but does not hold them yet."""
    plan, results, campaign = context.plan, context.workspace.results, context.plan.params.campaign
    if not results.metrics_path.exists() or (metrics := results.metrics()).campaign != campaign:
        return
    for model, figures in metrics.models.items():
        if model not in plan.agents or figures.trials == figures.errors:
            continue
        if (
            results.model(model).trials_path.exists()
            or context.journal.tally(campaign, model, 0).done
        ):
            continue
        if not Pipeline(plan.root).pull(model) and not plan.is_scripted(model):
            raise BadInput(
                f"results/{model}: campaign {campaign} already has paid trials, but they are not "
                "here and `dvc pull` failed. Fetch them, or give the campaign a new name."
            )
