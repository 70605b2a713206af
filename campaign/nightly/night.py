"""One night: run a new dated campaign, rerun its errors, gate it, publish it, and tell people."""

import time
from contextlib import suppress
from pathlib import Path

from twentyfold.campaign.context import RunCampaign
from twentyfold.campaign.nightly.record import ModelNight, Night
from twentyfold.campaign.nightly.regressions import check_night
from twentyfold.campaign.nightly.state import NightlyState, budget_for, earlier_nights, spent
from twentyfold.campaign.nightly.summary import post
from twentyfold.campaign.params import Params, load_params
from twentyfold.campaign.publishing import published
from twentyfold.campaign.publishing.publish import checked_files, commit_and_tag
from twentyfold.campaign.publishing.storage import push
from twentyfold.campaign.workspace import Workspace
from twentyfold.errors import TwentyfoldError
from twentyfold.metrics import Metrics
from twentyfold.pins import Pins
from twentyfold.secrets import redact
from twentyfold.store.files import read_json


def checked_params(root: Path) -> Params:
    """Refuse settings that would only fail once the night has been paid for."""
    params = load_params(root)
    params.nightly.webhook_url()
    if params.nightly.baseline:
        published.resolve(root, params.nightly.baseline)
    return params


def run_night(root: Path, run_campaign: RunCampaign) -> Night:
    """The caller holds the workspace's lock. params.yaml is read afresh each night."""
    workspace, params = Workspace(root), load_params(root)
    webhook = params.nightly.webhook_url()
    state = NightlyState.of(workspace)
    name = state.begin(workspace, params.nightly)
    params = params.model_copy(update={"campaign": name})
    # A night that was cut off just after tagging has only its data and its news left to send.
    tagged = (tag.night for tag in earlier_nights(workspace, params.nightly))
    night = next((n for n in tagged if n and n.campaign == name), None)
    night = night or _attempt(workspace, params, state.month, run_campaign)
    if night.tag:
        _push(workspace, state, night, night.tag)
    if webhook and night.status != "ok" and (trouble := post(webhook, night)):
        night.problems.append(trouble)
    if night.tag or not _has_begun(workspace, night):  # Trials that no tag holds are not given up.
        state.unfinished = None
    state.save(workspace)
    return night


def _has_begun(workspace: Workspace, night: Night) -> bool:
    pins = workspace.results.pins_path
    pinned = pins.exists() and read_json(pins, Pins).campaign == night.campaign
    return pinned or bool(night.spent_usd)


def _attempt(workspace: Workspace, params: Params, month: str, run_campaign: RunCampaign) -> Night:
    night = Night(campaign=params.campaign)
    try:
        _run_and_publish(workspace, params, month, night, run_campaign)
    except Exception as error:  # Nobody is watching, so whatever went wrong must reach the webhook.
        ours = isinstance(error, TwentyfoldError)
        night.problems.append(redact(str(error) if ours else repr(error)))
        night.tag = None
        night.settle()
        if isinstance(error, TwentyfoldError) and night.status == "failed":
            night.exit_status = error.exit_status
        with suppress(TwentyfoldError):
            night.spent_usd = spent(workspace, params, params.campaign)
    return night


def _run_and_publish(
    workspace: Workspace, params: Params, month: str, night: Night, run_campaign: RunCampaign
) -> None:
    root, settings = workspace.root, params.nightly
    checked_params(root)
    earlier = earlier_nights(workspace, settings)
    budget = budget_for(workspace, params, month, earlier)
    if budget == 0 and not spent(workspace, params, night.campaign):
        night.status, night.exit_status = "budget", 3
        night.problems.append("Nothing is left of the budget, so no model was called.")
        return
    metrics = _run(root, params.model_copy(update={"budget_usd": budget}), run_campaign)
    night.spent_usd = spent(workspace, params, night.campaign)
    night.spent_is_partial = any(
        model.bill_usd is None and "scripted" not in model.labels
        for model in metrics.models.values()
    )
    night.models = {
        name: ModelNight.model_validate(model, from_attributes=True)
        for name, model in metrics.models.items()
    }
    check_night(root, settings, earlier, night)
    night.settle()
    # The tag will hold params.yaml as it is now, which may have been edited during the night.
    files = checked_files(root, load_params(root).model_copy(update={"campaign": night.campaign}))
    night.tag = published.PREFIX + night.campaign
    commit_and_tag(root, files, metrics, night)


def _run(root: Path, params: Params, run_campaign: RunCampaign) -> Metrics:
    metrics = run_campaign(root, params)
    for _ in range(params.nightly.reruns):
        if metrics.complete or not any(model.errors for model in metrics.models.values()):
            break
        time.sleep(params.nightly.rerun_wait)
        metrics = run_campaign(root, params)
    return metrics


def _push(workspace: Workspace, state: NightlyState, night: Night, tag: str) -> None:
    """A remote that is down must not cost a night its tag, so later nights send what is owed."""
    owed = [name for name in state.unpushed if published.find(workspace.root, name)]
    try:
        push(workspace.root, owed)
        state.unpushed = []
    except TwentyfoldError as error:
        state.unpushed = [*owed, tag]
        night.problems.append(f"{redact(str(error))} The next night tries again.")
        night.settle()
