"""What a run leaves for other processes, so that they can read its journal without the suite."""

import os
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from twentyfold.bundle import hash_file
from twentyfold.campaign.setup.workspace import Workspace
from twentyfold.errors import BadInput
from twentyfold.files import read_json, write_json
from twentyfold.records.pins import Pins
from twentyfold.records.variant_settings import APPROVER
from twentyfold.schema import Record

if TYPE_CHECKING:
    from twentyfold.campaign.setup.plan import Plan

_OF_THE_RUN = "run.json"


class KeyedTask(Record):
    fingerprint: str
    brief: str | None = None


class KeyedModel(Record):
    series: dict[str, str]
    """Task id -> the fingerprint of its trials."""
    trials_hash: str
    scripted: bool


class RunKeys(Record):
    format: int = 1
    campaign: str
    repeats: int
    stop_on_failure: bool
    budget_usd: Decimal | None
    journal_url_env: str | None
    unpriced: bool
    """Some role that is paid for has no price."""
    places: list[str]
    """Those in params.yaml of which workers may have news."""
    tasks: dict[str, KeyedTask]
    models: dict[str, KeyedModel]
    sample: dict[str, dict[str, int]]
    params_hash: str
    modified: dict[str, int | None]
    """When each other file that shapes the keys was last changed."""
    pid: int = 0
    grading: str = ""
    supersedes: int | None = None
    """When the metrics.json that this run will replace was written, or 0 if there was none."""

    @classmethod
    def of(cls, plan: "Plan") -> "RunKeys":
        params = plan.params
        free = {f"models.{name}" for name in plan.agents if plan.is_scripted(name)}
        return cls(
            **{name: getattr(params, name) for name in _FROM_PARAMS},
            unpriced=any(place not in free for place in plan.rates.unpriced()),
            places=places_of(plan, list(plan.agents)),
            tasks={
                t.id: KeyedTask(fingerprint=t.fingerprint, brief=t.brief) for t in plan.suite.tasks
            },
            models={
                model: KeyedModel(
                    series={task.id: key.fingerprint for task, key in plan.work(model)},
                    trials_hash=plan.trials_hash(model),
                    scripted=plan.is_scripted(model),
                )
                for model in plan.agents
            },
            sample=plan.sample,
            params_hash=_params_hash(plan.root),
            modified={str(path): modified_at(plan.root / path) for path in _inputs(plan)},
        )

    def hold_in(self, root: Path) -> bool:
        """Whether the next run would have the same keys."""
        return self.params_hash == _params_hash(root) and all(
            modified_at(root / path) == then for path, then in self.modified.items()
        )

    def are_ahead_of(self, workspace: Workspace) -> bool:
        """Whether the run has trials to add to the results, and has not written them."""
        return self.supersedes == (modified_at(workspace.results.metrics_path) or 0)


_FROM_PARAMS = ("campaign", "repeats", "stop_on_failure", "budget_usd", "journal_url_env")


def leave_keys(plan: "Plan", grading: str, *, owes: bool) -> None:
    workspace, keys = Workspace(plan.root), RunKeys.of(plan)
    last = keys_of_last_run(workspace)
    if owes or (last and last.are_ahead_of(workspace)):
        keys.supersedes = modified_at(workspace.results.metrics_path) or 0
    keys.pid, keys.grading = os.getpid(), grading
    write_json(workspace.state / _OF_THE_RUN, keys)


def keys_of_last_run(workspace: Workspace) -> RunKeys | None:
    return read_keys(workspace.root / ".twentyfold" / _OF_THE_RUN)


def seems_finished(workspace: Workspace) -> bool:
    """A quick guess, from the times of files, that a run would find nothing to do."""
    keys = keys_of_last_run(workspace)
    if keys and keys.hold_in(workspace.root) and not keys.are_ahead_of(workspace):
        with suppress(BadInput):
            return workspace.results.metrics().complete
    return False


def read_keys(path: Path) -> RunKeys | None:
    with suppress(BadInput):
        return read_json(path, RunKeys)
    return None


def pins_here(workspace: Workspace) -> Pins | None:
    return workspace.results.pins() if workspace.results.pins_path.exists() else None


def places_of(plan: "Plan", models: list[str]) -> list[str]:
    places = [*(f"models.{model}" for model in models), "user", "judge"]
    places += [f"models.{model}{APPROVER}" for model in plan.approvers]
    return places + [place for model in models for place in plan.uses(model)]


def news_note(campaign: str, place: str) -> str:
    """The note in which workers say that a model has paused or stopped."""
    return f"news of {place} in {campaign}"


def start_note(campaign: str, model: str) -> str:
    """The note of when a model began to play, and the number of the last attempt before that."""
    return f"start of {model} in {campaign}"


def _inputs(plan: "Plan") -> Iterator[Path]:
    suite, identity = Path(plan.params.suite.path).expanduser(), plan.suite.identity()
    files = [suite / name for name in (*identity.files, *identity.check_files)]
    yield from files
    yield Path(__file__)  # An upgrade writes it anew, and may change the bundled suite.
    yield from {file.parent for file in files} - {Path()}  # A folder changes with a new task.
    prompts = plan.params.prompts
    names = [name for name in (prompts.user, prompts.judge) if name]
    for agent in plan.agents.values():
        names += agent.key_settings().get("files", ())
    for rests_on in plan.dependencies.values():
        names += [name.removeprefix("file ") for name in rests_on.found if name.startswith("file ")]
    yield from map(Path, names)


def _params_hash(root: Path) -> str:
    """By content, since a night rewrites the file."""
    path = root / "params.yaml"
    return hash_file(path) if path.exists() else ""


def modified_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None
