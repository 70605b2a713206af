"""CPU and memory for ten times the steps, tasks, repeats or models. Linux only.

    python benchmarks/growth.py [DIMENSION...]

Each campaign is pinned, played against the scripted endpoint, judged, priced and reported, and then
replayed, judged, priced and reported again as `reproduce` does. All of that runs in one process,
without Prefect and DVC. A campaign of size 1 is measured too and taken off, so start-up cancels
out, and a ratio of 10 means that the cost grows just as the job does.
"""

import argparse
import asyncio
import gc
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import yaml
from growth_suite import calls, write_suite
from harnesses import Load, endpoint

from twentyfold.campaign.reproducing.rederive import rederive
from twentyfold.campaign.reproducing.replay import ReplayJob, replay_shard
from twentyfold.campaign.running.context import RunContext, open_context
from twentyfold.campaign.running.scheduling.jobs import Job
from twentyfold.campaign.running.scheduling.worker import TrialWorker
from twentyfold.campaign.running.stages import judge, pin, summary, trials
from twentyfold.report.site import write_report
from twentyfold.schema import Json
from twentyfold.store.results import Results

_SMALLEST = {"steps": 4, "tasks": 1, "repeats": 1, "models": 1}
_LEAST_MB = 1
"""A smaller difference in peak memory is noise, so it counts as this much."""


@dataclass(frozen=True)
class Dimension:
    name: str
    grows: str
    usual: int
    others: dict[str, int]
    variant: Json = field(default_factory=dict)
    plays: Literal["reference", "slips", "more"] = "reference"
    """With `more`, the task asks only for the first of the agent's calls."""

    def sizes(self, size: int) -> dict[str, int]:
        return _SMALLEST | self.others | {self.grows: size}

    def references(self, size: int, *, as_played: bool) -> dict[str, list[Json]]:
        sizes = self.sizes(size)
        steps = 1 if self.plays == "more" and not as_played else sizes["steps"]
        slips, names = self.plays == "slips" and as_played, f"{self.plays}_{sizes['steps']}"
        return {f"{names}_{n}": calls(n, steps, slips=slips) for n in range(sizes["tasks"])}


_FAULTS = {"faults": {"rate": 0.2}}
_STEPS = "steps", 10, {"tasks": 2}
DIMENSIONS = [
    Dimension("steps", *_STEPS),
    Dimension("steps+failing", *_STEPS, plays="slips"),
    Dimension("steps+faults", *_STEPS, _FAULTS, "more"),
    Dimension("steps+retry", *_STEPS, _FAULTS | {"remedies": ["retry"]}, "more"),
    Dimension("steps+verify", *_STEPS, {"remedies": ["verify"]}),
    Dimension("steps+narrow", *_STEPS, {"remedies": ["narrow"]}),
    Dimension("steps+approve", *_STEPS, {"remedies": [{"approve": {"by": "judge"}}]}),
    # Here the reference grows too. A fault is rated by playing it through, so this is quadratic.
    Dimension("rating-faults", "steps", 5, {}, _FAULTS),
    Dimension("tasks", "tasks", 4, {}),
    Dimension("repeats", "repeats", 10, {}),
    Dimension("models", "models", 3, {"repeats": 2}),
]


@dataclass(frozen=True)
class Growth:
    """Seconds and megabytes over a campaign of size 1, at the usual size and at ten times it."""

    name: str
    usual: int
    cpu_seconds: tuple[float, float]
    peak_mb: tuple[float, float]

    @property
    def cpu_ratio(self) -> float:
        return self._ratio(*self.cpu_seconds)

    @property
    def memory_ratio(self) -> float:
        return self._ratio(*(max(mb, _LEAST_MB) for mb in self.peak_mb))

    def _ratio(self, usual: float, large: float) -> float:
        return 10 * (large / (10 * self.usual - 1)) / (usual / (self.usual - 1))

    def __str__(self) -> str:
        cpu, memory = "{:.2f} to {:.2f} s", "{:.1f} to {:.1f} MB"
        return (
            f"{self.name:14} {self.usual:2} to {10 * self.usual:3}   "
            f"CPU {self.cpu_ratio:4.1f} times ({cpu.format(*self.cpu_seconds)})   "
            f"memory {self.memory_ratio:4.1f} times ({memory.format(*self.peak_mb)})"
        )


def measure_growth(dimensions: Sequence[Dimension] = DIMENSIONS) -> Iterator[Growth]:
    played = {
        name: reference
        for dimension in dimensions
        for size in (1, dimension.usual, 10 * dimension.usual)
        for name, reference in dimension.references(size, as_played=True).items()
    }
    with tempfile.TemporaryDirectory(prefix="twentyfold-growth-") as name:
        home = Path(name)
        load = Load(write_suite(home / "played", played), repeats=1, concurrency=1)
        with (
            endpoint(home / "endpoint", {"path": str(home / "played")}, load) as (_, port),
            # A process for each dimension, since a peak never comes down.
            multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as processes,
        ):
            yield from processes.imap(partial(_growth, home=home, port=port), dimensions)


def _growth(dimension: Dimension, home: Path, port: int) -> Growth:
    """The small sizes run more than once, and their best time counts."""
    usual, cpu, peak = dimension.usual, dict[int, float](), {}
    for number, size in enumerate([1, 1, 1, usual, usual, 10 * usual]):
        root = home / f"{dimension.name}-{number}"
        write_suite(root / "suite", dimension.references(size, as_played=False))
        (root / "params.yaml").write_text(_params(dimension, size, port))
        gc.unfreeze()
        gc.collect()
        began = time.process_time()
        with chdir(root), open_context(root) as context:
            _run(context, dimension)
            context.wait_for(_reproduce(context))
        seconds = time.process_time() - began
        cpu[size] = min(seconds, cpu.get(size, seconds))
        peak[size] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    added = ((each[usual] - each[1], each[10 * usual] - each[1]) for each in (cpu, peak))
    return Growth(dimension.name, usual, *added)


def _params(dimension: Dimension, size: int, port: int) -> str:
    def role(name: str) -> Json:
        price = {"input": 2.5, "output": 15}
        return {"base_url": f"http://127.0.0.1:{port}/v1", "model": name, "price": price}

    sizes = dimension.sizes(size)
    models = {f"m{n}": role("agent") | dimension.variant for n in range(sizes["models"])}
    params = {"campaign": "growth", "repeats": sizes["repeats"], "concurrency": 4, "workers": 1}
    roles = {"models": models, "user": role("user"), "judge": role("judge")}
    return yaml.safe_dump(params | roles | {"suite": {"path": "suite"}})


def _run(context: RunContext, dimension: Dimension) -> None:
    results = context.workspace.results
    pin.run(context)
    for job in trials.jobs_for(context, trials.owed_by(context)):
        asyncio.run(_play(job))
    for model in context.plan.agents:
        trials.write(context, model)
        judge.run(context, model)
        summary.price(results, model)
    summary.report(results)
    for model in results.metrics().models.values():
        expected = 0 if dimension.plays == "slips" else model.trials
        if not model.complete or (model.passed != expected and "faults" not in dimension.variant):
            raise RuntimeError(f"{dimension.name}: {model.passed} of {model.trials} trials passed")


async def _play(job: Job) -> None:
    worker = TrialWorker()
    try:
        await worker.do(job)
    finally:
        await worker.aclose()


async def _reproduce(context: RunContext) -> None:
    plan, results = context.plan, context.workspace.results
    tasks, again = [task.id for task in plan.suite.tasks], Results(plan.root / "again")
    for model in plan.agents:
        where = {"model": model, "tasks": tasks, "folder": str(plan.root)}
        job = ReplayJob.of(plan, slots=4, tolerant=False, **where)
        if divergence := (await replay_shard(plan, job)).divergence:
            raise RuntimeError(f"the replay differs: {divergence}")
    await rederive(plan, results.pins(), plan.root, again, tasks)
    write_report(again)
    if again.metrics() != results.metrics():
        raise RuntimeError("the replay gives other figures")


def main() -> None:
    names = [dimension.name for dimension in DIMENSIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dimensions", nargs="*", help=f"of {', '.join(names)}")
    wanted = parser.parse_args().dimensions or names
    if unknown := set(wanted) - set(names):
        parser.error(f"there is no dimension {unknown.pop()}. Choose from {', '.join(names)}")
    for growth in measure_growth([d for d in DIMENSIONS if d.name in wanted]):
        print(growth, flush=True)


if __name__ == "__main__":
    main()
