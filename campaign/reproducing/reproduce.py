"""Derive a published result again from its recorded replies, and compare the bytes."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, closing
from pathlib import Path

from twentyfold.campaign.context import RunCampaign
from twentyfold.campaign.framework import framework_pin
from twentyfold.campaign.kept_search import searching_as_pinned
from twentyfold.campaign.params import Params, load_params
from twentyfold.campaign.pins import differences, listed
from twentyfold.campaign.plan import Plan
from twentyfold.campaign.pool import WorkerPool, cores
from twentyfold.campaign.publishing.published import checked_out
from twentyfold.campaign.reproducing.record import Divergence, Reproduction
from twentyfold.campaign.reproducing.rederive import (
    first_changed_file,
    first_changed_verdict,
    rederive,
)
from twentyfold.campaign.reproducing.replay import ReplayJob, ReplayResult
from twentyfold.errors import BadInput, CheckFailed
from twentyfold.pins import Pins
from twentyfold.pricing.card import RateCard
from twentyfold.report.text import note
from twentyfold.schema import digest
from twentyfold.secrets import load_dotenv
from twentyfold.store.files import read_json
from twentyfold.store.results import Results

_REPLAYS_AT_ONCE = 4
_THE_SAME = {
    "bytes": "trials, verdicts, costs and metrics match byte for byte",
    "values": "every stored verdict, cost and figure is the same. This version's further fields, "
    "and its wording of notes and warnings, were not compared",
    "verdicts": "every verdict is the same",
}


def reproduce(
    workspace: Path,
    ref: str,
    *,
    suite: str | None = None,
    python: str | None = None,
    live: RunCampaign | None = None,
) -> Reproduction:
    """With `live`, the models are called again, in a campaign that it runs."""
    try:
        with checked_out(workspace, ref, ("*.jsonl", "*.zst")) as folder:
            pins = read_json(Results(folder / "results").pins_path, Pins)
            load_dotenv(workspace)
            plan = Plan(workspace, _published_params(folder, pins, suite, python))
            plan.rates = read_json(Results(folder / "results").rates_path, RateCard)
            report = _verified(ref, plan, pins)
            if live and not report.pin_mismatches:
                from twentyfold.campaign.reproducing.live import run_live

                return run_live(plan, folder, report, live)
            return _replayed(plan, pins, folder, report)
    except CheckFailed as error:
        return Reproduction(ref=ref, holds=False, conclusion=f"{ref} does not reproduce: {error}")


def _published_params(folder: Path, pins: Pins, suite: str | None, python: str | None) -> Params:
    params = load_params(folder)
    here = {key: value for key, value in {"path": suite, "python": python}.items() if value}
    local = {"dask_scheduler": None, "journal_url_env": None, "workers": None}
    settings = searching_as_pinned(params.suite.model_copy(update=here), pins)
    return params.model_copy(update={"campaign": pins.campaign, "suite": settings, **local})


def _verified(ref: str, plan: Plan, pins: Pins) -> Reproduction:
    """Other data means another result. Other code may still give the same one, so it is a note."""
    try:
        data, ours = plan.suite.identity(), framework_pin()
    except BadInput as error:
        raise BadInput(f"{error} To say where it is here, use --suite and --python.") from None
    prompts = {"user": digest(plan.user_prompt), "judge": digest(plan.judge_prompt)}
    used = [role for role in prompts if getattr(pins, role)]
    mismatches = differences("suite file", pins.data.files, data.files)
    mismatches += [f"the {r}'s prompt has changed" for r in used if prompts[r] != pins.prompts[r]]
    if data.clock != pins.data.clock:
        mismatches.append(f"the clock is {data.clock}, not {pins.data.clock}")
    theirs, notes = pins.framework, []
    if ours.source_hash != theirs.source_hash:
        changed = listed(differences("source file", theirs.files, ours.files))
        notes.append(
            f"This Twentyfold is not the pinned one ({theirs.commit or 'no commit'}): {changed}. "
            "To run the pinned commit instead, add --pinned."
        )
    packages = differences("server package", pins.data.packages, data.packages)
    shared = {name: ours.packages[name] for name in theirs.packages if name in ours.packages}
    packages += differences("package", {name: theirs.packages[name] for name in shared}, shared)
    if packages:
        notes.append(f"Versions differ from the pins: {listed(packages)}.")
    if mismatches:
        notes.append(f"The pins do not match: {listed(mismatches)}.")
    return Reproduction(
        ref=ref,
        holds=False,
        framework_is_pinned=ours.source_hash == theirs.source_hash,
        pin_mismatches=mismatches,
        notes=notes,
        conclusion="",
    )


def _replayed(plan: Plan, pins: Pins, folder: Path, report: Reproduction) -> Reproduction:
    stored, again = Results(folder / "results"), Results(folder / "again")
    uncontrolled = pins.data.own_server or pins.data.clock == "wall"
    tolerant = uncontrolled and not report.pin_mismatches
    report.trials = sum(model.trials for model in stored.metrics().models.values())
    found = None
    for divergence in _divergences(plan, pins, folder, tolerant):
        found = found or divergence
        if not tolerant:
            break
    if tolerant or not found:
        asyncio.run(_rederived(plan, pins, folder, again))
        if found:
            report.compared = "verdicts"
            report.notes.append(
                "Only the verdicts could be compared, because the suite's server makes random ids "
                f"or reads the real clock. It first differed at {found}"
            )
            found = first_changed_verdict(stored, again, pins)
        else:
            found = first_changed_file(stored, again, pins, exactly=True)
            if found and not report.framework_is_pinned:
                report.compared = "values"
                found = first_changed_file(stored, again, pins, exactly=False)
    report.divergence, report.holds = found, not found and not report.pin_mismatches
    if report.holds:
        same = _THE_SAME[report.compared]
        outcome = f"reproduces: {report.trials:,} trials were executed again, and {same}."
    elif found:
        outcome = f"does not reproduce. It first diverges at {found}"
    else:
        outcome = "gives the same bytes, but not from the pinned data. Restore the files above."
    report.conclusion = f"{report.ref} {outcome}"
    return report


async def _rederived(plan: Plan, pins: Pins, folder: Path, again: Results) -> None:
    async with aclosing(plan.suite):
        await rederive(plan, pins, folder, again)


def _divergences(plan: Plan, pins: Pins, folder: Path, tolerant: bool) -> Iterator[Divergence]:
    """Replay each model on all cores, giving its earliest divergence if it has one."""
    tasks, here = list(pins.tasks), {task.id for task in plan.suite.tasks}
    if gone := [task for task in tasks if task not in here]:
        raise CheckFailed(f"the suite no longer has the task {gone[0]}.")
    count = min(cores(), -(-len(tasks) * pins.repeats // 40), len(tasks))
    with closing(WorkerPool(plan.root, ReplayJob.__module__, ReplayResult)) as workers:
        for model in pins.models:
            note(f"{model}: executing its trials again")
            shared = {"model": model, "slots": _REPLAYS_AT_ONCE, "folder": str(folder)}
            jobs = [
                ReplayJob.of(plan, tasks=tasks[n::count], tolerant=tolerant, **shared)
                for n in range(count)
            ]
            if parted := [done.divergence for done in workers.run_all(jobs) if done.divergence]:
                yield min(parted, key=lambda found: tasks.index(str(found.task)))
