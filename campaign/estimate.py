"""What `run` would do, and roughly what it would cost, without calling a model."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from twentyfold.campaign.context import RunContext, open_context
from twentyfold.campaign.journal_sync import sync_journal
from twentyfold.campaign.params import Params
from twentyfold.campaign.stages import pin
from twentyfold.errors import Stopped, TrialError
from twentyfold.llm.scripted import CHARACTERS_PER_TOKEN, tokens
from twentyfold.messages import Message, Request, Role, Usage
from twentyfold.report import numbers
from twentyfold.report.document import Column, Document, Section, Table, Text
from twentyfold.schema import Record
from twentyfold.suite import Task

_SAMPLED_PER_DOMAIN = 3
_MEASURED_TRIALS = 20
_EXTRA_CALLS, _EXTRA_CALL_TOKENS = 3, 1500
_USER_TURNS, _USER_TOKENS = 2, 60
_OUTPUT_TOKENS = 200

ASSUMPTIONS = [
    f"A model with {_MEASURED_TRIALS} or more finished trials is estimated from their mean cost.",
    f"Otherwise up to {_SAMPLED_PER_DOMAIN} tasks a domain are played with their reference calls, "
    f"and their real prompts and tool results are counted at {CHARACTERS_PER_TOKEN} characters a "
    "token.",
    f"An agent makes {_EXTRA_CALLS} more lookups than the reference ({_EXTRA_CALL_TOKENS:,} tokens "
    f"each), talks with the user {_USER_TURNS} times, and writes {_OUTPUT_TOKENS} tokens a step, "
    "reasoning included. Long reasoning can multiply the cost.",
    "Each request reads the previous one's prompt from the provider's cache.",
    "The user is asked at every turn and the judge once for each rubric. Scripted roles are free.",
]


class ModelEstimate(Record):
    scripted: bool
    trials_owed: int
    basis: str
    cost_usd: float | None
    """For the trials owed, all roles; null when a rate is missing."""


class Estimate(Record):
    campaign: str
    tasks: int
    repeats: int
    models: dict[str, ModelEstimate]
    cost_usd: float | None
    spent_usd: float
    budget_usd: float | None
    unpriced: list[str]
    assumptions: list[str]


def estimate(root: Path, params: Params) -> Estimate:
    with open_context(root, params) as context:
        pin.check(context)
        sync_journal(context)
        try:
            samples = context.wait_for(_samples(context))
        except TrialError as error:
            raise Stopped(f"{error} Run `twentyfold doctor`.") from None
        models = {name: _for_model(context, name, samples) for name in params.models}
        costs = [model.cost_usd for model in models.values()]
        return Estimate(
            campaign=params.campaign,
            tasks=len(context.plan.suite.tasks),
            repeats=params.repeats,
            models=models,
            cost_usd=None if None in costs else round(sum(filter(None, costs)), 6),
            spent_usd=float(context.spending.spent()),
            budget_usd=None if params.budget_usd is None else float(params.budget_usd),
            unpriced=context.plan.rates.unpriced(),
            assumptions=ASSUMPTIONS,
        )


def _for_model(context: RunContext, model: str, samples: Sequence[list[Request]]) -> ModelEstimate:
    plan = context.plan
    owed = sum(plan.owed(model, context.journal).values())
    asked: set[Role] = set() if plan.is_scripted(model) else {"agent"}
    asked |= {"user"} if plan.user else set()
    asked |= {"judge"} if plan.judge else set()
    stored = (context.journal.trials(s, plan.params.repeats)[0] for _, s in plan.work(model))
    measured = [trial.requests for trials in stored for trial in trials if not trial.error]
    if len(measured) >= _MEASURED_TRIALS:
        basis, asked = f"{len(measured):,} finished trials", asked & {"judge"}
    else:
        basis, measured = "prompt sizes", []
    assumed = [[request for request in sample if request.role in asked] for sample in samples]
    meter = plan.rates.meter(model)
    means = [_mean([meter.paid(r) for r in group]) for group in (measured, assumed) if group]
    cost = (
        None
        if None in means and owed
        else float(round(sum(filter(None, means), Decimal(0)) * owed, 6))
    )
    return ModelEstimate(
        scripted=plan.is_scripted(model), trials_owed=owed, basis=basis, cost_usd=cost
    )


def _mean(costs: list[Decimal | None]) -> Decimal | None:
    return None if None in costs else sum(filter(None, costs), Decimal(0)) / len(costs)


async def _samples(context: RunContext) -> list[list[Request]]:
    by_domain: dict[str, list[Task]] = {}
    for task in context.plan.suite.tasks:
        by_domain.setdefault(task.domain, []).append(task)
    suite, samples = context.plan.suite, []
    for tasks in by_domain.values():
        for task in tasks[:: -(-len(tasks) // _SAMPLED_PER_DOMAIN)]:
            baseline = await suite.prepare(task)
            async with suite.open(task) as session:
                results = [(await session.call(c.tool, c.arguments)).text for c in task.reference]
            first = _size(*baseline.system, baseline.opening) + tokens([], baseline.tools)
            samples.append(list(_requests(task, first, [_size(text) for text in results])))
    return samples


def _size(*texts: str) -> int:
    return tokens([Message(role="user", text=text) for text in texts])


def _requests(task: Task, first: int, results: list[int]) -> Iterator[Request]:
    added = [*[_USER_TOKENS] * _USER_TURNS, *[_EXTRA_CALL_TOKENS] * _EXTRA_CALLS, *results]
    cached = 0
    for new in [first, *(size + _OUTPUT_TOKENS for size in added)]:
        yield Request(
            role="agent", usage=Usage(input=new, cache_read=cached, output=_OUTPUT_TOKENS)
        )
        cached += new
    brief = _size(task.user_context) + 500
    yield from [Request(role="user", usage=Usage(input=brief, output=_USER_TOKENS))] * _USER_TURNS
    yield from [Request(role="judge", usage=Usage(input=500, output=10))] * len(task.rubrics)


def estimate_document(plan: Estimate) -> Document:
    columns: list[Column | str] = [
        "Model",
        Column("Trials owed", "count"),
        Column("Estimate", "usd"),
        "From",
    ]
    rows: list[list[str | float | None]] = [
        [f"{name} (scripted)" if m.scripted else name, m.trials_owed, m.cost_usd, m.basis]
        for name, m in plan.models.items()
    ]
    total = f"About {numbers.usd(plan.cost_usd)} more, all roles."
    if plan.cost_usd is None:
        total = f"The cost is unknown: {', '.join(plan.unpriced) or 'a reply'} has no price."
    budget = "" if plan.budget_usd is None else f" of a budget of {numbers.usd(plan.budget_usd)}"
    spent = f"{numbers.usd(plan.spent_usd)}{budget} is spent so far."
    return Document(
        f"{plan.campaign}: {numbers.counted(plan.tasks, 'task')} x {plan.repeats}, not run",
        [
            Section("", [Table(columns, rows), Text(f"{total} {spent}")]),
            Section("Assumptions", [Text(f"- {line}") for line in plan.assumptions]),
        ],
    )
