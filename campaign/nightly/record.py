"""What a night found: kept in its tag, printed by `--json` and sent to the webhook."""

from decimal import Decimal
from typing import Literal, TypeAlias

from twentyfold.schema import Record

Status: TypeAlias = Literal["ok", "regression", "outage", "budget", "failed"]


class GateCheck(Record):
    """One model against one earlier result, on the tasks that both have."""

    model: str
    against: str
    role: Literal["last good night", "baseline"]
    tasks: int
    before: float | None
    after: float | None
    """Both are pass rates among graded trials."""
    p_value: float
    regressed: bool
    worst_tasks: list[str] = []
    """The tasks whose pass rate fell most."""
    changed_pins: list[str] = []


class ModelNight(Record):
    pass_at_1_graded: float | None
    errors: int
    not_run: int
    complete: bool
    labels: list[str] = []
    warnings: list[str] = []


class Night(Record):
    format: int = 1
    campaign: str
    status: Status = "ok"
    exit_status: int = 0
    tag: str | None = None
    spent_usd: Decimal = Decimal(0)
    spent_is_partial: bool = False
    """Some requests had no price or no usage, so the true cost is higher."""
    models: dict[str, ModelNight] = {}
    checks: list[GateCheck] = []
    problems: list[str] = []
    """What kept the night from running, comparing or publishing in full."""

    @property
    def regressed(self) -> list[str]:
        return list(dict.fromkeys(check.model for check in self.checks if check.regressed))

    def settle(self) -> None:
        """Name the gravest finding. Missing verdicts cannot make a regression, nor excuse one."""
        unfinished = [model for model in self.models.values() if not model.complete]
        if self.regressed:
            self.status, self.exit_status = "regression", 1
        elif unfinished:
            outage = any(model.errors for model in unfinished)
            self.status, self.exit_status = "outage" if outage else "budget", 3
        elif self.problems:
            self.status, self.exit_status = "failed", 3
