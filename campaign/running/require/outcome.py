"""What one `run` came to: its metrics, how much of it is new, and whether it meets `require`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from twentyfold.campaign.results.opening import NamedResult
from twentyfold.campaign.running.require.baseline import Held
from twentyfold.campaign.running.require.requirements import Requirement, requirements
from twentyfold.campaign.running.require.settings import RequireSettings
from twentyfold.records.metrics import Metrics
from twentyfold.report.blocks import Notice, Tone
from twentyfold.stats.outcomes import TaskOutcomes
from twentyfold.store.results import Results
from twentyfold.text import numbers

_VERDICTS: dict[bool | None, tuple[str, Tone]] = {
    True: ("Met", "good"),
    False: ("Not met", "bad"),
    None: ("Undecided", "warning"),
}


@dataclass(frozen=True)
class RunOutcome:
    results: Results
    metrics: Metrics
    require: RequireSettings | None
    reused: Mapping[str, int]
    """Each model's trials that were finished before this run began."""
    held: Mapping[str, Held] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    """The keys of `require` that a part of the campaign cannot be held to."""

    @cached_property
    def tasks(self) -> dict[str, dict[str, TaskOutcomes]]:
        result = NamedResult(self.results)
        return {model: result.outcomes(model).tasks for model in self.metrics.models}

    @cached_property
    def requirements(self) -> list[Requirement]:
        if self.require is None:
            return []
        return [
            found
            for model, tasks in self.tasks.items()
            for found in requirements(self.require, model, tasks, self.held.get(model))
        ]

    @property
    def unmet(self) -> list[str]:
        return [found.text for found in self.requirements if found.met is False]

    @property
    def undecided(self) -> list[str]:
        return [found.text for found in self.requirements if found.met is None]

    @property
    def exit_status(self) -> int:
        return 1 if self.unmet else 0 if self.metrics.complete and not self.undecided else 3

    def notices(self) -> Iterator[Notice]:
        yield from self._reuse()
        for found in self.requirements:
            word, tone = _VERDICTS[found.met]
            yield Notice(f"{word}: {found.text}", tone)
        for key in self.left_out:
            yield Notice(f"Not checked: `require.{key}` needs trials outside this part.", "warning")

    def _reuse(self) -> Iterator[Notice]:
        stale = False
        for model, figures in self.metrics.models.items():
            if reused := min(self.reused.get(model, 0), figures.trials):
                if reused == figures.trials and figures.complete:
                    stale = True
                    text = f"nothing ran. It reused {numbers.counted(reused, 'trial')}"
                else:
                    text = f"it reused {reused:,} of {numbers.counted(figures.trials, 'trial')}"
                yield Notice(f"{model}: {text} from an earlier run.")
        if stale:
            yield Notice(
                "If an agent has changed in a way that its settings and files do not show, "
                "draw new trials with `twentyfold run --fresh`.",
                "warning",
            )
