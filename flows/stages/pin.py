"""The pin stage: verify, then write what each later stage depends on."""

from flows.cast import Cast
from flows.pins import listed, take_pins, verify_expected
from flows.plan import Plan
from flows.stages import keys
from flows.stages.catch_up import catch_up
from flows.stages.context import Context
from twentyfold.errors import BadInput, Stopped, TrialError
from twentyfold.pins import Pins
from twentyfold.schema import digest
from twentyfold.store.files import write_json


def trials_pins(plan: Plan, model: str) -> str:
    fingerprints = [series.fingerprint for _, series in plan.work(model)]
    return digest([fingerprints, plan.params.repeats, plan.params.stop_on_failure])


def prepare(context: Context) -> Pins:
    """All that comes before the stage writes anything."""
    pins = check(context)
    catch_up(context)
    _say_what_is_not_reused(context)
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
    context.wait_for(_check_tool_lists(plan, models))
    if pins.data.search and not all(map(plan.is_scripted, models)):
        context.wait_for(_check_search(plan))


async def _check_tool_lists(plan: Plan, models: list[str]) -> None:
    lists = {
        model: names for model in models if (names := getattr(plan.agents[model], "tools", None))
    }
    offered = {}
    for task in {task.domain: task for task in plan.suite.tasks}.values() if lists else ():
        try:
            offered[task.domain] = {tool.name for tool in (await plan.suite.prepare(task)).tools}
        except TrialError:
            return  # The trials report it.
    for model, names in lists.items():
        for domain, tools in offered.items():
            if not tools & set(names):
                raise BadInput(
                    f"models.{model}.tools: {domain} has none of these. "
                    f"Add some of {', '.join(sorted(tools))}, or narrow suite.tasks."
                )
        if unknown := set(names).difference(*offered.values()):
            raise BadInput(
                f"models.{model}.tools: no task has {min(unknown)}. Correct or remove it."
            )


def _say_what_is_not_reused(context: Context) -> None:
    plan, journal = context.plan, context.journal
    for model in owing(context):
        current = journal.done(series.fingerprint for _, series in plan.work(model))
        others = journal.tally(plan.params.campaign, model, 0).done - sum(
            map(len, current.values())
        )
        if others and not plan.is_scripted(model):
            context.tell(
                f"{model}: {others:,} finished trials are of other tasks, settings, prompts or "
                "servers, or of another clock. They are kept, and count again if you change back."
            )


async def _check_search(plan: Plan) -> None:
    from flows.doctor import search_problem

    if problem := await search_problem(plan.params.suite):
        error = Stopped if plan.params.suite.typesense else BadInput
        raise error(f"policy search: {problem} No model was called.")


def write(context: Context, pins: Pins) -> None:
    plan, results = context.plan, context.workspace.results
    source = pins.framework.source_hash
    last = results.metrics().models if results.metrics_path.exists() else {}
    for model in plan.agents:
        errors = results.model(model).errors_path
        # Incomplete results may be older than the journal, as after a `git checkout`.
        owed = bool(plan.owed(model, context.journal)) or (
            model in last and not last[model].complete
        )
        unjudged = errors.exists() and errors.stat().st_size > 0
        grading = [pins.judge, pins.prompts["judge"], pins.data.bundle_hash, source]
        keys.write(results, "trials", model, trials_pins(plan, model), owes=owed)
        keys.write(results, "judge", model, digest(grading), owes=unjudged)
        keys.write(results, "price", model, digest([pins.rates, source]))
    keys.prune(results, plan.agents)
    write_json(results.rates_path, plan.card)
    write_json(results.pins_path, pins)
