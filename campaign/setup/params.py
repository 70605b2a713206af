"""params.yaml: what a campaign runs, and on what."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Discriminator, Field, Tag, field_validator

from twentyfold.campaign.agents.command_settings import CommandSettings
from twentyfold.campaign.agents.function_settings import FunctionSettings
from twentyfold.campaign.agents.service_settings import ServiceSettings
from twentyfold.campaign.nightly.settings import NightlySettings
from twentyfold.campaign.running.require.settings import RequireSettings
from twentyfold.campaign.setup.draws import current_draw
from twentyfold.campaign.setup.experiment.expand import with_variants
from twentyfold.campaign.setup.experiment.settings import ExperimentSettings
from twentyfold.errors import BadInput
from twentyfold.llm.settings import ModelSettings
from twentyfold.pricing.settings import PricingSettings
from twentyfold.records.agent_options import AgentOptions
from twentyfold.records.choice import Question
from twentyfold.schema import Json, Settings
from twentyfold.secrets import load_dotenv, url_holds_secret
from twentyfold.tasks.formats import SuiteSection
from twentyfold.text.yaml_file import load_yaml
from twentyfold.trial.rules import Ending

FORMAT = 1
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._+-]{0,98}[A-Za-z0-9_+-])?")
_FOLDERS_IN_USE = {"report", "plots", "keys", "pins.json", "rates.json", "metrics.json"}


def can_name_a_tag(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and ".." not in name and not name.endswith(".lock")


class ScriptedAgent(AgentOptions):
    scripted: Literal["reference", "careless", "idle", "careful", "hasty"]

    def key_settings(self) -> dict[str, Json]:
        return {"scripted": self.scripted}


def _kind_of_agent(entry: object) -> str:
    keys = entry if isinstance(entry, dict) else getattr(entry, "model_fields_set", ())
    if "scripted" in keys:
        return "(scripted)"
    if "function" in keys:
        return "(function)"
    if "url" in keys and "model" not in keys:
        return "(service)"
    signs = {"command"} if "model" in keys else {"command", "env", "pass_env", "sources"}
    return "(command)" if signs & set(keys) else "(model)"


def _word_or_model(entry: object) -> str:
    return "(word)" if isinstance(entry, str) else "(model)"


_Model = Annotated[ModelSettings, Tag("(model)")]
AgentSettings: TypeAlias = (
    ScriptedAgent | CommandSettings | FunctionSettings | ServiceSettings | ModelSettings
)
_Agent = Annotated[
    Annotated[ScriptedAgent, Tag("(scripted)")]
    | Annotated[CommandSettings, Tag("(command)")]
    | Annotated[FunctionSettings, Tag("(function)")]
    | Annotated[ServiceSettings, Tag("(service)")]
    | _Model,
    Discriminator(_kind_of_agent),
]
_User = Annotated[
    Annotated[Literal["scripted"], Tag("(word)")] | _Model, Discriminator(_word_or_model)
]
_Judge = Annotated[
    Annotated[Literal["none"], Tag("(word)")] | _Model, Discriminator(_word_or_model)
]


class PromptFiles(Settings):
    user: str | None = None
    judge: str | None = None


class ExpectedPins(Settings):
    """What the run must find, or stop before any model is called. A hash may be abbreviated."""

    like: str | None = None
    """A published result, or a pins.json: its framework, data and packages must all match."""
    framework_commit: str | None = Field(None, min_length=7)
    source_hash: str | None = Field(None, min_length=7)
    data_commit: str | None = Field(None, min_length=7)
    bundle_hash: str | None = Field(None, min_length=7)
    rate_snapshot: str | None = Field(None, min_length=7)
    packages: dict[str, str] = {}
    server_packages: dict[str, str] = {}


class Params(Settings):
    format: int = Field(FORMAT, ge=1, le=FORMAT)
    campaign: str
    repeats: int = Field(20, ge=1, le=10_000, strict=True)
    concurrency: int = Field(64, ge=1, le=10_000, strict=True)
    suite: SuiteSection = Field(default_factory=SuiteSection)
    models: dict[str, _Agent] = Field(min_length=1)
    user: _User = "scripted"
    judge: _Judge = "none"
    budget_usd: Decimal | None = Field(None, ge=0, le=10**9)
    step_limit: int = Field(200, ge=1, strict=True)
    stop_on_failure: bool = False
    choose: Question | None = None
    ending: Ending = "agent"
    require: RequireSettings | None = None
    experiment: ExperimentSettings | None = None
    """`load_params` adds its variants to `models`."""
    prompts: PromptFiles = Field(default_factory=PromptFiles)
    pins: ExpectedPins = Field(default_factory=ExpectedPins)
    pricing: PricingSettings = Field(default_factory=PricingSettings)
    nightly: NightlySettings = Field(default_factory=NightlySettings)
    workers: int | None = Field(None, ge=1, le=1000, strict=True)
    """Processes that run trials; by default one a core, or one a thread of the cluster."""
    dask_scheduler: str | None = None
    journal_url_env: str | None = None
    _budget_setting: str = "budget_usd"

    @property
    def budget_setting(self) -> str:
        """The setting that `budget_usd` comes from, which a night may have lowered."""
        return self._budget_setting

    def with_budget(self, usd: Decimal | None, setting: str) -> "Params":
        changed = self.model_copy(update={"budget_usd": usd})
        changed._budget_setting = setting
        return changed

    @field_validator("campaign")
    @classmethod
    def _can_be_a_tag(cls, name: str) -> str:
        if not can_name_a_tag(name):
            raise ValueError("this names a git tag, so use letters, digits and . _ + - only")
        return name

    @field_validator("models")
    @classmethod
    def _can_be_folders(cls, models: dict[str, AgentSettings]) -> dict[str, AgentSettings]:
        taken = set(_FOLDERS_IN_USE)
        for name in models:
            if not _NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} names a folder, so use letters, digits and . _ + - only"
                )
            if name.lower() in taken:
                raise ValueError(f"results/{name} is already in use. Give the model another name")
            taken.add(name.lower())
        return models


def load_params(workspace: Path, *, published: bool = False) -> Params:
    """params.yaml, for the draw of its campaign that results/ holds."""
    params = written_params(workspace, published=published)
    return params.model_copy(update={"campaign": current_draw(workspace, params.campaign)})


def written_params(workspace: Path, *, published: bool = False) -> Params:
    """Read params.yaml, and the `.env` beside it. What is `published` can no longer be mended."""
    path = workspace / "params.yaml"
    if not path.exists():
        raise BadInput(
            f"{workspace} has no params.yaml. Go to a workspace, or make one: twentyfold init DIR"
        )
    load_dotenv(workspace)
    document = load_yaml(path)
    if isinstance(document.data, dict) and isinstance(document.data.get("campaign"), float):
        document.data["campaign"] = document.written("campaign")  # 1.10 is not campaign 1.1.
    params = document.validate(Params)
    if params.dask_scheduler and not params.journal_url_env:
        problem = "workers share no disk, so they need a PostgreSQL journal. Set journal_url_env."
        raise document.error(["dask_scheduler"], problem)
    if not published and url_holds_secret(params.nightly.webhook or ""):
        problem = (
            "anyone with this URL can post to it, and params.yaml is committed. Put it in a "
            "variable and name that in `webhook_env`. If it was ever committed, revoke it."
        )
        raise document.error(["nightly", "webhook"], problem)
    if params.choose and (conflict := _against_choosing(params)):
        raise document.error(["choose"], conflict)
    others = {"user": params.user, "judge": params.judge}
    models = with_variants(document, params.models, params.experiment, others)
    return params.model_copy(update={"models": models})


def _against_choosing(params: Params) -> str | None:
    if params.stop_on_failure:
        return "it decides for itself which trials to leave out. Remove `stop_on_failure`."
    for key in ("require", "experiment"):
        if getattr(params, key):
            return f"`{key}` needs every trial of every model. Remove it, or `choose`."
    first = next(iter(params.models.values()))
    for name, agent in params.models.items():
        if agent.faults != first.faults:
            return f"{name} has other faults than the first model. Give all models the same."
        if agent.user != first.user:
            return f"{name} has another user than the first model. Give all models the same."
        if agent.remedies and agent.remedies.is_upper_bound:
            return (
                f"a remedy of {name} draws on each task's answer, so it cannot be used. Remove it."
            )
    return None
