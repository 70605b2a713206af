"""One night: run a new dated campaign, rerun its errors, gate it, publish it, and tell people."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from twentyfold.campaign.nightly.causes import causes_of
from twentyfold.campaign.nightly.delivery import Delivery
from twentyfold.campaign.nightly.evidence import Result, SuiteVersion, result_in
from twentyfold.campaign.nightly.history import History
from twentyfold.campaign.nightly.lock import NightSkipped
from twentyfold.campaign.nightly.news import news_of
from twentyfold.campaign.nightly.regressions import GATE_VERSION, check_night
from twentyfold.campaign.nightly.remote import STARTED, GitRemote, Started
from twentyfold.campaign.nightly.rounds import play_short_night
from twentyfold.campaign.nightly.short import ShortPlan, short_plans
from twentyfold.campaign.nightly.state import (
    NightlyState,
    budget_for,
    earlier_nights,
    likely_cost,
    spent,
    today,
)
from twentyfold.campaign.nightly.summary import headline
from twentyfold.campaign.nightly.tagging import restore_params, tag_night
from twentyfold.campaign.nightly.webhook import cause_of, post, posting_failure
from twentyfold.campaign.results.publishing import published
from twentyfold.campaign.results.timing import agent_seconds_by_task
from twentyfold.campaign.running.context import RunCampaign, RunContext
from twentyfold.campaign.running.dispatch import Owed
from twentyfold.campaign.running.stages import trials
from twentyfold.campaign.setup.params import Params, load_params
from twentyfold.campaign.setup.plan import Plan
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.campaign.spending.sharing import totals_as_text
from twentyfold.campaign.status.last_night import remember_night
from twentyfold.errors import BadInput, TwentyfoldError
from twentyfold.records.night import ModelNight, News, Night
from twentyfold.stats.gate import Gate
from twentyfold.text import numbers


class NightDisplay:
    """How the floor above shows a night while it runs. This one shows nothing."""

    def named(self, campaign: str) -> None:
        pass

    def play_round(self, context: RunContext, owed: Owed) -> dict[str, str]:
        return trials.play(context, owed)

    def apart(self, earlier_night: Callable[[], Night]) -> Night:
        """Run a night that must be finished before tonight's."""
        return earlier_night()


def checked_params(root: Path) -> Params:
    """For a schedule or a server, which should not start if no night could."""
    params = _checked_settings(root)
    if params.nightly.push:
        GitRemote(root, params.nightly).require()
    GitRemote(root, params.nightly).fetch_history(NightlyState.of(Workspace(root)).unfinished)
    _check_baselines(root, params)
    return params


def _check_baselines(root: Path, params: Params) -> None:
    for ref in params.nightly.all_baselines:
        published.resolve(root, ref)


def _checked_settings(root: Path) -> Params:
    """Refuse settings that would only fail once the night is paid for."""
    params = load_params(root)
    settings = params.nightly
    settings.webhook_url()
    settings.check_cron()
    if params.choose:
        raise BadInput(
            "params.yaml: a night watches every model, and `choose` drops those that trail. "
            "Remove it. For cheaper nights, set nightly.detect_drop."
        )
    if settings.detect_drop and params.stop_on_failure:
        raise BadInput(
            "params.yaml: nightly.detect_drop needs every repeat of its full nights. "
            "Remove it, or `stop_on_failure`."
        )
    if unknown := settings.baselines.keys() - params.models.keys():
        raise BadInput(
            f"params.yaml: nightly.baselines: there is no model {min(unknown)}. "
            f"Use one of {', '.join(params.models)}, or remove it."
        )
    return params


def run_night(
    root: Path,
    run_campaign: RunCampaign,
    *,
    full: bool = False,
    resume_only: bool = False,
    due: datetime | None = None,
    display: NightDisplay | None = None,
) -> Night:
    """Tonight's, after finishing an earlier day's that was cut off.

    The caller holds the workspace's lock. params.yaml is read afresh each night. Raises
    NightSkipped if another night is running, or has ended since this one was `due`.
    """
    workspace, display = Workspace(root), display or NightDisplay()
    with posting_failure(root), Delivery(workspace, _checked_settings(root)) as delivery:
        params, state = _checked_settings(root), delivery.state  # A merge may have changed them.
        settings = params.nightly
        _check_baselines(root, params)
        news = _deliver_earlier(delivery)
        if params.journal_url_env and not state.unfinished and (lost := delivery.remote.started()):
            state.take_up(lost[-1].campaign)  # Its trials outlasted its checkout.
        if not state.unfinished and (why := _needless(workspace, params, resume_only, due)):
            delivery.keep_the_rest()
            raise NightSkipped(why)
        if (
            state.unfinished
            and not resume_only
            and settings.day_of(state.unfinished) != today(settings)
        ):
            earlier = _Night(workspace, params, delivery, display, full=False)
            late = display.apart(lambda: earlier.run(run_campaign, *news))
            if state.unfinished:
                return late
            news = [News(kind="earlier night", text=f"Finished first: {headline(late)}.")]
            params = _checked_settings(root)
        return _Night(workspace, params, delivery, display, full=full).run(run_campaign, *news)


def _deliver_earlier(delivery: Delivery) -> list[News]:
    """If it fails again, the proof that tonight can be stored says why."""
    owed = ", ".join(delivery.state.unpushed)
    if not owed or delivery.deliver(patiently=False):
        return []
    return [News(kind="earlier night", text=f"Delivered first: {owed}.")]


def _needless(
    workspace: Workspace, params: Params, resume_only: bool, due: datetime | None
) -> str | None:
    """After an outage, a worker starts all the runs that it missed."""
    if resume_only:
        return "there is no night left to finish."
    if due and (last := earlier_nights(workspace, params.nightly)[-1:]) and last[0].date > due:
        return f"{last[0].name} has run since this one came due."
    return None


class _Night:
    def __init__(
        self,
        workspace: Workspace,
        params: Params,
        delivery: Delivery,
        display: NightDisplay,
        *,
        full: bool,
    ) -> None:
        self.workspace, self.delivery, self.display = workspace, delivery, display
        self.state, self.remote = delivery.state, delivery.remote
        self.root, self.settings = workspace.root, params.nightly
        self.name = self.state.begin(workspace, self.settings, full=full)
        self.params = params.model_copy(update={"campaign": self.name})
        self.earlier = earlier_nights(workspace, self.settings)
        self.reserves = self.settings.push and self.settings.monthly_budget_usd is not None

    def run(self, run_campaign: RunCampaign, *news: News) -> Night:
        self.display.named(self.name)
        # A night that was cut off just after tagging has only its data and its news left to send.
        tagged = (tag.night for tag in self.earlier)
        night = next((n for n in tagged if n and n.campaign == self.name), None)
        night = night or Night(campaign=self.name, gate=GATE_VERSION, news=list(news))
        try:
            if not night.tag:
                self._attempt(night, run_campaign)
            if night.tag:
                self._deliver(night, night.tag)
        except BaseException as error:
            if not isinstance(error, Exception):
                self._cancel(night)
            raise
        self._end(night)
        return night

    def _cancel(self, night: Night) -> None:
        night.tag = tag if self.remote.is_tagged(tag := published.PREFIX + self.name) else None
        if night.tag and tag not in self.state.unpushed:
            self.state.unpushed.append(tag)
        night.status, night.exit_status = "cancelled", 3
        night.problems.append("It was cancelled, or its process was told to stop.")
        with suppress(TwentyfoldError):
            night.spent_usd = spent(self.workspace, self.params)
        self._end(night)

    def _end(self, night: Night) -> None:
        """The backup comes first, since a job that is being stopped has only seconds left."""
        if night.tag or not self._has_begun(night):  # Trials that no tag holds are not given up.
            self.state.unfinished = None
        if kept := self.delivery.keep_the_rest():
            night.problems.append(kept)
        if self.reserves and not night.tag:
            self._settle_reserve(night)
        webhook = self.settings.webhook_url()
        has_word = night.status != "ok" or night.news or self.settings.all_clear
        if webhook and has_word:
            # Until the post is out, a kill must leave the next night something to say.
            self.state.model_copy(update={"unfinished": self.name}).save(self.workspace)
            if trouble := post(webhook, night):
                night.problems.append(trouble)
            self.state.save(self.workspace)
        remember_night(self.workspace, night)

    def _has_begun(self, night: Night) -> bool:
        results = self.workspace.results
        pinned = results.pins_path.exists() and results.pins().campaign == self.name
        if pinned or night.spent_usd:
            return True
        with suppress(TwentyfoldError), closing(self.workspace.journal(self.params)) as journal:
            return bool(journal.begun(self.name))
        return True  # A journal that cannot be read may hold anything.

    def _attempt(self, night: Night, run_campaign: RunCampaign) -> None:
        try:
            self._run_and_publish(night, run_campaign)
        except Exception as error:  # Nobody is watching, so whatever it is must reach the webhook.
            night.problems.append(cause_of(error))
            night.tag = None
            night.settle()
            if isinstance(error, TwentyfoldError) and night.status == "failed":
                night.exit_status = error.exit_status
            with suppress(TwentyfoldError):
                night.spent_usd = spent(self.workspace, self.params)

    def _run_and_publish(self, night: Night, run_campaign: RunCampaign) -> None:
        lost = [started for started in self.remote.started() if started.campaign != self.name]
        last = self.earlier[-1].name if self.earlier else ""
        night.news += [_lost(s) for s in lost if published.PREFIX + s.campaign > last]
        budget = budget_for(self.workspace, self.params, lost)
        if budget == 0 and not spent(self.workspace, self.params):
            night.status, night.exit_status = "budget", 3
            night.problems.append("Nothing is left of the budget, so no model was called.")
            return
        setting = "budget_usd" if budget == self.params.budget_usd else "nightly.monthly_budget_usd"
        params = self.params.with_budget(budget, setting)
        plan = Plan(self.root, params)
        suite = SuiteVersion.of(plan.suite.tasks, plan.suite.identity().files)
        history = History(self.root, self.settings, self.earlier, suite)
        plans = {} if self.state.full else short_plans(params, history)
        self.delivery.prove(self.name)
        if self.reserves and budget:
            self.remote.reserve(self.name, likely_cost(self.params, budget, self.earlier))
        with self.delivery.backing_up():
            self._play(params, plans, run_campaign, is_sampled=bool(plans or plan.sample))
        tonight = result_in(self.workspace.results, self.name, suite.versions)
        tonight.evidence.earlier = [tag.name for tag in self.earlier]
        tonight.evidence.baselines = self.settings.baselines_of(params.models)
        tonight.evidence.agent_seconds = agent_seconds_by_task(self.root, params)
        self._describe(night, tonight)
        news = {item.text: item for item in news_of(history, tonight)}  # Models share their user.
        night.news += news.values()
        check_night(history, tonight, plans, night, Gate())
        night.settle()
        night.tag = published.PREFIX + self.name
        tag_night(self.root, self.settings, tonight, night)

    def _play(
        self,
        params: Params,
        plans: Mapping[str, ShortPlan],
        run_campaign: RunCampaign,
        *,
        is_sampled: bool,
    ) -> None:
        """The rounds, and then the campaign, which runs the other models and writes all results."""
        for reruns_left in range(self.settings.reruns, -1, -1):
            play = self.display.play_round
            findings = play_short_night(self.root, params, plans, play) if is_sampled else {}
            models = run_campaign(self.root, params).models
            # The campaign may have finished a round that errors cut short, so the next can follow.
            goes_on = any(
                finding == "interrupted" and models[name].complete
                for name, finding in findings.items()
            )
            has_errors = any(model.errors and not model.complete for model in models.values())
            if not reruns_left or not (goes_on or has_errors):
                return
            time.sleep(self.settings.rerun_wait)

    def _describe(self, night: Night, tonight: Result) -> None:
        night.spent_usd = spent(self.workspace, self.params)
        for name, model in tonight.metrics.models.items():
            night.models[name] = ModelNight.model_validate(model, from_attributes=True)
            night.models[name].causes = causes_of(self.workspace.results, name)
            is_paid = model.trials > 0 and "scripted" not in model.labels
            night.spent_is_partial |= is_paid and model.bill_usd is None

    def _deliver(self, night: Night, tag: str) -> None:
        """A remote that is down must not cost a night its tag, so later nights send the rest."""
        self.state.unpushed = list(dict.fromkeys([*self.state.unpushed, tag]))
        self.state.save(self.workspace)
        try:
            restore_params(self.root, self.settings, self.name)
        except TwentyfoldError as error:
            night.problems.append(cause_of(error))
        night.problems += self.delivery.deliver(patiently=True)
        night.settle()

    def _settle_reserve(self, night: Night) -> None:
        """A night that failed knows what it spent, so later ones need not assume."""
        if not night.spent_usd:
            self.remote.release(self.name)
            return
        with suppress(TwentyfoldError):
            self.remote.reserve(self.name, night.spent_usd, totals_as_text(self.root, self.params))


def _lost(started: Started) -> News:
    return News(
        kind="earlier night",
        text=f"{started.campaign} began and never sent a result: it was killed, failed or could "
        f"not push. The month's budget counts {numbers.usd(started.reserved_usd)} for it. To undo "
        f"that, delete the tag {STARTED}{started.campaign} on the remote.",
    )
