"""Run a part of the campaign: its trials go into the journal, and results/ is left alone."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from twentyfold.campaign.running.context import RunContext, open_context
from twentyfold.campaign.running.dispatch import Owed
from twentyfold.campaign.running.journal_sync import sync_journal
from twentyfold.campaign.running.require.baseline import Baselines, baselines_of
from twentyfold.campaign.running.require.outcome import RunOutcome
from twentyfold.campaign.running.require.settings import RequireSettings
from twentyfold.campaign.running.stages import judge, pin, summary, trials
from twentyfold.campaign.running.stages.trials import finished_trials
from twentyfold.campaign.setup.dependencies.unseen import draw_unseen_afresh
from twentyfold.campaign.setup.params import Params
from twentyfold.campaign.setup.part import Part, matching
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.files import write_json
from twentyfold.store.results import Results

Play = Callable[[RunContext, Owed], dict[str, str]]


class _PartWorkspace(Workspace):
    @property
    def results(self) -> Results:
        return Results(self.state / "part")


def run_part(root: Path, whole: Params, part: Part, play: Play = trials.play) -> RunOutcome:
    """Without Prefect or DVC, which would only record a result that is not the campaign's."""
    with open_context(root, part.params(root, whole)) as context:
        sync_journal(context)
        plan, baselines = context.plan, _baselines(root, whole, part)
        plan.narrow(part.models)
        draw_unseen_afresh(plan, always=True)
        pins = context.pins = pin.check(context)
        require, left_out = _on_the_part(whole.require, list(pins.tasks), baselines)
        if require:
            require.check(list(pins.tasks), stop_on_failure=pins.stop_on_failure)
        pin.count_first_attempts(context)
        pin.check_access(context, pins, pin.owing(context))
        reused = finished_trials(plan, context.journal)
        for model, why in play(context, trials.owed_by(context)).items():
            context.tell(f"{model} stopped early. {why}")

        context = replace(context, workspace=_PartWorkspace(root))
        results = context.workspace.results
        shutil.rmtree(results.folder, ignore_errors=True)
        write_json(results.rates_path, plan.rates)
        write_json(results.pins_path, pins)
        for model in plan.agents:
            trials.write(context, model)
            judge.run(context, model)
            summary.price(results, model)
        summary.report(results)
        metrics = results.metrics()
        held = baselines.hold(context, plays=metrics.complete) if baselines else {}
    return RunOutcome(results, metrics, require, reused, held, left_out)


def _baselines(root: Path, whole: Params, part: Part) -> Baselines | None:
    """The gate needs all of a model's tasks and repeats."""
    if part.tasks or part.repeats or not (every := baselines_of(root, whole)):
        return None
    earlier = {model: then for model, then in every.earlier.items() if model in part.models}
    lacks_its_other_side = every.name in whole.models and every.name not in part.models
    return replace(every, earlier=earlier) if earlier and not lacks_its_other_side else None


def _on_the_part(
    require: RequireSettings | None, ids: list[str], baselines: Baselines | None
) -> tuple[RequireSettings | None, list[str]]:
    """What the part can be held to, and the keys that it cannot."""
    if require is None:
        return None, []
    dependable = [pattern for pattern in require.dependable if matching(pattern, ids)]
    left_out = {
        "dependable": require.dependable and not dependable,
        "no_worse_than": require.no_worse_than and not baselines,
    }
    gate = require.no_worse_than if baselines else None
    kept = require.model_copy(update={"dependable": dependable, "no_worse_than": gate})
    return kept, [key for key, is_left_out in left_out.items() if is_left_out]
