"""`reproduce --live`: call the models again, and see whether the rates agree."""

import shutil
from datetime import date
from pathlib import Path

from twentyfold.campaign.comparing.comparison import compare
from twentyfold.campaign.context import RunCampaign
from twentyfold.campaign.initialise import initialise
from twentyfold.campaign.params import ExpectedPins
from twentyfold.campaign.plan import Plan
from twentyfold.campaign.reproducing.record import Reproduction
from twentyfold.campaign.workspace import Workspace
from twentyfold.errors import BadInput, Stopped
from twentyfold.pins import Pins
from twentyfold.report import numbers
from twentyfold.store.files import read_json
from twentyfold.store.results import Results

_OF_THE_WORKSPACE = {"results", "params.yaml", "dvc.yaml", "dvc.lock"}


def run_live(
    plan: Plan, published: Path, report: Reproduction, run_campaign: RunCampaign
) -> Reproduction:
    """The new trials are paid for, so they get a workspace that stays and can be resumed."""
    if read_json(Results(published / "results").pins_path, Pins).sample:
        raise BadInput(
            f"--live: {report.ref} is a short night, which has no rates to agree with. "
            "Name a full night, or leave out --live."
        )
    home = Workspace(plan.root).state / "live"
    begun = sorted(home.glob(f"{plan.params.campaign}-live-????-??-??-*"))
    today = home / f"{plan.params.campaign}-live-{date.today()}-{len(begun) + 1}"
    root = next((folder for folder in begun if not (folder / "finished").exists()), today)
    _furnish(root, plan.root, published)
    suite = plan.params.suite
    paths = {"path": suite.path != "builtin", "python": "/" in (suite.python or "")}
    paths["framework"] = bool(suite.framework)
    moved = {k: str(plan.root / Path(getattr(suite, k)).expanduser()) for k in paths if paths[k]}
    changes = {
        "campaign": root.name,
        "suite": suite.model_copy(update=moved),
        "pins": ExpectedPins(),
    }
    metrics = run_campaign(root, plan.params.model_copy(update=changes))
    if not metrics.complete:
        raise Stopped(f"the live run in {root} is incomplete. Run this command again to continue.")
    (root / "finished").touch()
    old, new = str(published / "results"), str(root / "results")
    pairs = zip(compare(root, old, new).pairs, compare(root, new, old).pairs, strict=True)
    earlier = Results(published / "results").metrics()
    report.holds, report.compared = True, "rates"
    for name, (forward, backward) in zip(metrics.models, pairs, strict=True):
        change, agrees = forward.pass_at_1, not (forward.regressed or backward.regressed)
        report.holds &= agrees
        report.notes.append(
            f"{name}: pass@1 was {numbers.percent(change.a)}, now {numbers.percent(change.b)}: "
            f"{'within' if agrees else 'beyond'} sampling error."
        )
        before, now = (numbers.usd(side.models[name].cost_usd) for side in (earlier, metrics))
        report.unverified.append(f"The cost of {name}, which is not tested: {before}, now {now}")
    report.trials = sum(model.trials for model in metrics.models.values())
    verdict = "agrees" if report.holds else "does not agree"
    report.conclusion = f"A live run {verdict} with {report.ref}. Its results are in {new}."
    return report


def _furnish(root: Path, workspace: Path, published: Path) -> None:
    """Link the user's keys, prompts and agents in, so that relative paths mean the same there."""
    root.mkdir(parents=True, exist_ok=True)
    shutil.copy(published / "params.yaml", root)
    initialise(root)
    for entry in workspace.iterdir():
        wanted = entry.name == ".env" or not entry.name.startswith(".")
        if wanted and entry.name not in _OF_THE_WORKSPACE and not (root / entry.name).is_symlink():
            (root / entry.name).symlink_to(entry)
