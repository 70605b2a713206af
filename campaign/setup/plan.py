"""A campaign as params.yaml describes it: its suite, prompts, rates, and the key of every trial."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from pathlib import Path

from twentyfold.campaign.agents.settings import OwnAgentSettings
from twentyfold.campaign.running.dispatch import owed
from twentyfold.campaign.setup.dependencies.survey import survey, tools_of
from twentyfold.campaign.setup.kept_api import with_kept_api
from twentyfold.campaign.setup.kept_search import with_kept_search
from twentyfold.campaign.setup.params import AgentSettings, Params, ScriptedAgent
from twentyfold.errors import BadInput
from twentyfold.llm.settings import ModelSettings
from twentyfold.pricing.card import Priced, RateCard, build_card
from twentyfold.records.choice import first_repeats
from twentyfold.records.messages import USES
from twentyfold.records.pins import Dependencies
from twentyfold.records.variant_pins import comparisons
from twentyfold.records.variant_settings import APPROVER, USERS_MODEL
from twentyfold.schema import Json, digest
from twentyfold.store.journal import Journal, TrialKey
from twentyfold.store.results import Results
from twentyfold.suite import Suite, Task
from twentyfold.tasks.formats import format_for, load_suite
from twentyfold.tasks.protocol import OwnProtocol, ProtocolSettings
from twentyfold.trial.episode import RULES_VERSION
from twentyfold.trial.manners import manner_of
from twentyfold.variants.narrow import required_by


def _resolved(agent: AgentSettings, root: Path, protocol: OwnProtocol) -> AgentSettings:
    if isinstance(agent, OwnAgentSettings):
        return agent.pinned(root)
    return protocol.model(agent, "agent") if isinstance(agent, ModelSettings) else agent


class Plan:
    def __init__(self, root: Path, params: Params) -> None:
        self.root = root
        self.results = Results(root / "results")
        """Those that are to be continued."""
        self.params = params = with_kept_api(
            root, with_kept_search(root, params), lambda other: Plan(root, other).fingerprints()
        )
        self.format = format_for(params.suite, root)
        prompts, limited = params.prompts, "step_limit" in params.model_fields_set
        chosen = ProtocolSettings(root, params.ending, prompts.user, prompts.judge, limited)
        self.protocol = protocol = self.format.protocol(params.suite, chosen)
        self.user = None if params.user == "scripted" else protocol.model(params.user, "user")
        self.judge = None if params.judge == "none" else protocol.model(params.judge, "judge")
        self.agents = {
            name: _resolved(agent, root, protocol) for name, agent in params.models.items()
        }
        users = {name: self._own_user(agent) for name, agent in self.agents.items()}
        self.users = {name: user for name, user in users.items() if user}
        """For each agent whose user is another model than the campaign's, that model."""
        approvers = {name: self._approver(name) for name in self.agents}
        self.approvers = {name: approver for name, approver in approvers.items() if approver}
        """For each agent with `approve`, the model that approves, unless a script does."""
        self._work: dict[str, list[tuple[Task, TrialKey]]] = {}

    def narrow(self, models: Collection[str]) -> None:
        """Become the plan of a part: of these models, if any are named, and all their repeats."""
        self.agents = {n: agent for n, agent in self.agents.items() if not models or n in models}
        self.users = {n: user for n, user in self.users.items() if n in self.agents}
        self.approvers = {n: by for n, by in self.approvers.items() if n in self.agents}
        self.sample = {}
        for name in ("rates", "in_experiment"):
            vars(self).pop(name, None)

    def _own_user(self, agent: AgentSettings) -> ModelSettings | None:
        if not (agent.user and (model := agent.user.model)):
            return None
        named = self.params.models[model] if isinstance(model, str) else model
        return self.protocol.model(ModelSettings.model_validate(named), "user")

    def user_of(self, model: str | None) -> ModelSettings | None:
        """The model that plays this agent's user, unless the script does."""
        return self.users.get(model or "", self.user)

    def users_place(self, model: str | None) -> str:
        return f"models.{model}{USERS_MODEL}" if model in self.users else "user"

    def _approver(self, model: str) -> ModelSettings | None:
        agent = self.agents[model]
        if not (agent.remedies and agent.remedies.approve):
            return None
        by = agent.remedies.approve.by
        if isinstance(by, dict):
            # It gets no tools, so any API will do, and stored trials' keys hold this one.
            return ModelSettings.model_validate({"api": "chat"} | by).for_role("approver")
        named = {**self.params.models, "user": self.user_of(model), "judge": self.judge}.get(by)
        return named.for_role("approver") if isinstance(named, ModelSettings) else None

    def uses(self, model: str) -> dict[str, ModelSettings]:
        """The models that an own agent calls through us, by their places in params.yaml."""
        uses = getattr(self.agents[model], "uses", [])
        return {f"models.{model}{USES}{n}]": settings for n, settings in enumerate(uses)}

    def key_settings(self, model: str) -> dict[str, Json]:
        """All of an agent's settings that shape its trials."""
        agent = self.agents[model]
        remedies = agent.remedies.key_settings() if agent.remedies else {}
        if agent.remedies and (approve := agent.remedies.approve):
            by = "user" if approve.by == "user" else self.approvers[model].key_settings()
            remedies["approve"]["by"] = by
        varied = {"faults": agent.faults and agent.faults.key_settings(), "remedies": remedies}
        varied["user"] = self._user_settings(model)
        return agent.key_settings() | {key: value for key, value in varied.items() if value}

    def _user_settings(self, model: str) -> dict[str, Json]:
        user = self.agents[model].user
        found: dict[str, Json] = {}
        if user and user.manner:
            manner = manner_of(user.manner)
            shaping = manner.prompt(delays=True) if self.user_of(model) else astuple(manner)
            found |= {"manner": user.manner, "manner_hash": digest(shaping)[:16]}
        if model in self.users:
            found["model"] = self.users[model].key_settings()
        return found

    @cached_property
    def in_experiment(self) -> Collection[str]:
        """The variants, and the models that they are compared with."""
        return comparisons({model: self.key_settings(model) for model in self.agents})

    @cached_property
    def suite(self) -> Suite:
        return load_suite(self.params.suite, self.root)

    @cached_property
    def rates(self) -> RateCard:
        def priced(settings: AgentSettings, place: str) -> Priced:
            model, url = (getattr(settings, key, None) for key in ("model", "base_url"))
            terms = settings.discount, settings.tier_factors
            return Priced(settings.price, model, place, *terms, base_url=url)

        def called_by(name: str) -> dict[str, Priced]:
            agent = self.agents[name]
            reported = {
                model: Priced(price, model, f"models.{name}.prices.{model}", agent.discount)
                for model, price in getattr(agent, "prices", {}).items()
            }
            return reported | {m.model: priced(m, at) for at, m in self.uses(name).items()}

        own = [
            n for n, a in self.agents.items() if not isinstance(a, ModelSettings | ScriptedAgent)
        ]

        return build_card(
            self.params.pricing,
            self.root,
            agents={name: priced(agent, f"models.{name}") for name, agent in self.agents.items()},
            user=priced(self.user, "user") if self.user else None,
            judge=priced(self.judge, "judge") if self.judge else None,
            approvers={n: priced(a, f"models.{n}{APPROVER}") for n, a in self.approvers.items()},
            users={name: priced(user, self.users_place(name)) for name, user in self.users.items()},
            by_model={name: called_by(name) for name in own},
        )

    @cached_property
    def sample(self) -> dict[str, dict[str, int]]:
        """The repeats of each task that the rounds of a short night, or of `choose`, asked for."""
        params, sample = self.params, {}
        if params.choose:
            first = first_repeats(params.choose, params.repeats)
            sample = {model: {task.id: first for task in self.suite.tasks} for model in self.agents}
        with suppress(BadInput):
            pins = self.results.pins()
            if (pins.campaign, pins.choose) == (params.campaign, params.choose):
                sample |= {m: tasks for m, tasks in pins.sample.items() if m in self.agents}
        return sample

    @cached_property
    def dependencies(self) -> dict[str, Dependencies]:
        return survey(self.root, self.params, self.agents, self.suite, self.results)

    def redraw(self, model: str, dependencies: Dependencies) -> None:
        self.dependencies[model] = dependencies
        self._work.pop(model, None)

    def is_scripted(self, model: str) -> bool:
        return isinstance(self.agents[model], ScriptedAgent)

    def work(self, model: str) -> list[tuple[Task, TrialKey]]:
        """Each task with the key of its trials.

        Price, concurrency, budget, the judge and our own source are left out of the key on purpose:
        changing them must not discard paid trials.
        """
        if model not in self._work:
            campaign = self.params.campaign
            playing = self.user_of(model)
            user = playing and [playing.key_settings(), self.protocol.user_prompt]
            rules = [RULES_VERSION, self.params.step_limit, *self.protocol.rules.key_settings()]
            shared = digest([campaign, model, self.key_settings(model), user, rules])
            self._work[model] = [
                (task, TrialKey(campaign, model, digest([shared, *self._of(task, model)]), task.id))
                for task in self.suite.tasks
            ]
        return self._work[model]

    def _of(self, task: Task, model: str) -> list[Json]:
        script = [[c.tool, c.arguments] for c in task.reference], task.reference_reply
        remedies = self.agents[model].remedies
        needed = [required_by(task)] if remedies and remedies.is_upper_bound else []
        rested_on = (self.dependencies.get(name) for name in (model, tools_of(task.domain)))
        keys = [found.key for found in rested_on if found and found.key]
        return [
            task.id,
            task.fingerprint,
            *(script if self.is_scripted(model) else ()),
            *needed,
            *keys,
        ]

    def fingerprints(self) -> list[str]:
        return [key.fingerprint for model in self.agents for _, key in self.work(model)]

    def trials_hash(self, model: str) -> str:
        """Changes whenever the set of trials that a model must have does."""
        fingerprints = [trial_key.fingerprint for _, trial_key in self.work(model)]
        return digest([fingerprints, self.params.repeats, self.params.stop_on_failure])

    def owed(self, model: str, journal: Journal) -> dict[str, int]:
        return {task: len(left) for task, left in self.owed_repeats(model, journal).items()}

    def owed_repeats(self, model: str, journal: Journal) -> dict[str, list[int]]:
        """Task id -> the repeats still to run (at most), for the tasks that have any."""
        work = self.work(model)
        done = journal.done(trial_key.fingerprint for _, trial_key in work)
        repeats, stop = self.params.repeats, self.params.stop_on_failure
        every = {task.id: owed(done[key.fingerprint], repeats, stop) for task, key in work}
        if (sample := self.sample.get(model)) is not None:
            every = {t: [r for r in left if r < sample.get(t, 0)] for t, left in every.items()}
        return {task: left for task, left in every.items() if left}
