"""Jobs that this machine's workers have begun, with their progress on show."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from twentyfold.campaign.running.dispatch import Owed
from twentyfold.campaign.running.scheduling.jobs import Job, ShardResult, run_job
from twentyfold.campaign.running.scheduling.progress import TrialProgress, showing
from twentyfold.sandbox.pool import WorkerPool


class Shards(ExitStack):
    """The trials begin as this is made. Leaving it waits for them, or after an error stops them."""

    def __init__(
        self,
        workers: WorkerPool[ShardResult],
        owed: Owed,
        jobs: Sequence[Job],
        progress: TrialProgress,
    ) -> None:
        super().__init__()
        self.owed, self.jobs, self.progress = owed, jobs, progress
        self.began = time.monotonic()
        self._workers = workers
        with ExitStack() as stack:
            stack.enter_context(showing(progress))
            threads = stack.enter_context(ThreadPoolExecutor(len(jobs)))
            stack.push(self._stop_after_an_error)
            self._first = {n: threads.submit(run_job, workers, job) for n, job in enumerate(jobs)}
            self.push(stack.pop_all())

    def _stop_after_an_error(self, kind: object, *_: object) -> None:
        if kind:
            self._workers.close()

    def attempt(self, index: int) -> ShardResult:
        """Wait for a job. Asked again after its worker has died, give it to a new one."""
        first = self._first.pop(index, None)
        return first.result() if first else run_job(self._workers, self.jobs[index])
