"""What the engine asks of whatever grades a trial."""

from typing import Protocol

from twentyfold.suite import Baseline, Task
from twentyfold.trial.record import Trial
from twentyfold.verdict import Verdict


class Grader(Protocol):
    async def grade(self, task: Task, baseline: Baseline, trial: Trial) -> Verdict:
        """Grade a trial that ended without an operational error, or raise TrialError."""
        ...
