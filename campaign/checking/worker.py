"""One process of `twentyfold check`. It loads the suite once, and audits the tasks it is given."""

from pathlib import Path

from twentyfold.campaign.pool import answer_jobs
from twentyfold.campaign.suites import load_suite
from twentyfold.judges.audit.auditor import Auditor
from twentyfold.judges.audit.findings import TaskAudit
from twentyfold.schema import Record
from twentyfold.suite import Suite, SuiteSettings


class AuditJob(Record):
    suite: SuiteSettings
    task: str


class AuditWorker:
    _suite: Suite | None = None

    async def do(self, job: AuditJob) -> TaskAudit:
        if self._suite is None:
            self._suite = load_suite(job.suite, Path.cwd())
            self._auditor = Auditor(self._suite)
        return await self._auditor.audit(next(t for t in self._suite.tasks if t.id == job.task))

    async def aclose(self) -> None:
        if self._suite:
            await self._suite.aclose()


if __name__ == "__main__":
    answer_jobs(AuditWorker(), AuditJob)
