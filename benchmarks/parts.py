"""The benchmark's parts: what one contender runs in one round, and the rows that come of it."""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from shutil import rmtree

from contenders import clone
from growth import DIMENSIONS, measure_growth
from harnesses import (
    Load,
    Result,
    endpoint,
    first_run,
    open_suite,
    run_inspect,
    run_tb,
    run_twentyfold,
    stats_of,
)
from measure import timed
from ratios import EARLIER, INSPECT, OURS, TB, Figures, Row, Target

from twentyfold.schema import Json
from twentyfold.suite import Task

_RUNNERS = {OURS: run_twentyfold, EARLIER: run_twentyfold, INSPECT: run_inspect, TB: run_tb}
_TEST = "def test_task(assert_passes):\n    assert_passes({!r}, 'reference', repeats=1)\n"


@dataclass
class Bench:
    programs: dict[str, Path]
    commits: dict[str, str]
    suite: Json
    folders: Iterator[Path]
    quick: bool
    """Tiny sizes, which show only that every part runs."""
    users_environment: dict[str, str]
    _warm: set[tuple[str, bool]] = field(default_factory=set)

    @property
    def repeats(self) -> int:
        return 2 if self.quick else 20

    @cached_property
    def tasks(self) -> Sequence[Task]:
        return open_suite(self.suite).tasks

    def spread(self, per_domain: int) -> list[str]:
        """The same number of tasks from each domain, evenly spaced."""
        domains = [list(tasks) for _, tasks in itertools.groupby(self.tasks, lambda t: t.domain)]
        if self.quick:
            domains, per_domain = domains[:1], min(per_domain, 2)
        return [t.id for d in domains for t in d[:: max(1, len(d) // per_domain)][:per_domain]]

    @cached_property
    def small_job(self) -> Load:
        """Two bundled tasks, of which one needs the judge."""
        tasks = open_suite({}).tasks
        chosen = [next(t.id for t in tasks if bool(t.rubrics) == r) for r in (False, True)]
        return Load(chosen, self.repeats, 64)

    def warm_up(self, contender: str, *, bundled: bool) -> None:
        """Writes bytecode, and fills the caches that only a machine's first run finds empty."""
        bundled = bundled or not self.suite
        if not self.quick and contender != TB and (contender, bundled) not in self._warm:
            self._warm.add((contender, bundled))
            tasks = self.small_job.tasks if bundled else self.spread(1)
            self.run(contender, Load(tasks, 1, 16), bundled=bundled)

    def run(self, contender: str, load: Load, *, bundled: bool = False) -> Result:
        self.warm_up(contender, bundled=bundled)
        suite = {} if bundled else self.suite
        return _RUNNERS[contender](self.programs[contender], next(self.folders), suite, load)


def _of_a_run(result: Result) -> Figures:
    first = result.stats["first"] - result.measured.began
    return {"run": result.measured.wall, "first": first, "requests": result.stats["requests"]}


def start(bench: Bench, contender: str) -> Figures:
    load, program = bench.small_job, bench.programs[contender]
    if contender == INSPECT:
        return _of_a_run(bench.run(contender, load, bundled=True))
    bench.warm_up(contender, bundled=True)
    folder, task = next(bench.folders), load.tasks[0]
    with endpoint(folder, {}, load) as (pid, port):
        figures = _of_a_run(first_run(program, folder, load, pid, port))
        figures["idle"] = timed([program, "run"], folder, [pid]).wall
        if stats_of(port):
            raise RuntimeError("`run` asked a model although nothing was owed")
        trial = [program, "trial", task, "--model", "reference"]
        figures["trial"] = timed(trial, folder, [pid]).wall
        (folder / "test_task.py").write_text(_TEST.format(task))
        # Other plug-ins that happen to be installed would be timed too.
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        pytest = [program.with_name("pytest"), "-p", "twentyfold", "test_task.py"]
        figures["pytest"] = timed(pytest, folder, [pid], env).wall
        figures["help"] = timed([program, "--help"], folder, [pid]).wall
    return figures


def models(bench: Bench, contender: str) -> Figures:
    load = replace(bench.small_job, repeats=2, models=2 if bench.quick else 18)
    result = bench.run(contender, load, bundled=True)
    return {"ending": result.measured.began + result.measured.wall - result.stats["last"]}


def _added(small: Result, large: Result, of: Callable[[Result], float]) -> float:
    """Per added trial, so that start-up cancels out."""
    return (of(large) - of(small)) / (large.load.trials - small.load.trials)


def _costs(small: Result, large: Result) -> Figures:
    cpu = _added(small, large, lambda result: result.measured.cpu)
    figures = {
        "cpu": cpu * 1000,
        "wall": _added(small, large, lambda result: result.measured.wall) * 1000,
        "start_cpu": small.measured.cpu - cpu * small.load.trials,
        "stored": large.stored_bytes / large.load.trials / 1000,
    }
    if large.journal_bytes:
        figures["journal"] = _added(small, large, lambda result: result.journal_bytes) / 1000
    return figures


def cpu(bench: Bench, contender: str) -> Figures:
    repeats, at_once = (1, 4) if contender == TB else (bench.repeats, 16)
    return _costs(*(bench.run(contender, Load(bench.spread(n), repeats, at_once)) for n in (1, 10)))


def memory(bench: Bench, contender: str) -> Figures:
    """Both campaigns have the same workers, so that a worker's own memory cancels out."""
    tasks = bench.spread(1 if contender == TB else 2)
    sizes, latency = (
        ((1, 3), 3) if contender == TB else ((bench.repeats // 4 or 1, bench.repeats), 2)
    )
    small, large = (
        bench.run(contender, Load(tasks, n, n * len(tasks), latency, memory=True)) for n in sizes
    )
    return {"memory": _added(small, large, lambda result: result.measured.peak_mb)}


def install(bench: Bench, contender: str) -> Figures:
    """With an empty download cache, so that no round gains from the one before."""
    home = next(bench.folders)
    clone(bench.commits[contender], folder := home / "clone")
    if bench.quick:
        params = folder / "params.yaml"
        params.write_text(params.read_text().replace("repeats: 20", "repeats: 1"))
    env = bench.users_environment | {"PIP_CACHE_DIR": str(home / "cache"), "MAKEFLAGS": ""}
    seconds = timed(["make", "run"], folder, env=env).wall
    reference = json.loads((folder / "results/metrics.json").read_text())["models"]["reference"]
    if reference["pass_at_1"] != 1:
        raise RuntimeError("not every trial of the reference agent passed")
    rmtree(folder / ".venv")
    return {"install": seconds}


def latency(bench: Bench, contender: str) -> Figures:
    """The model's own time is that of the same requests on as many slots, with no other cost."""
    chosen, (slots, seconds) = bench.spread(15), (4, 0.1) if bench.quick else (500, 5)
    result = bench.run(contender, Load(chosen, bench.repeats, slots, seconds))
    # Beside its calls, a trial has the question, its answer, the search and the goodbye.
    lengths = [(len(task.reference) + 4) * seconds for task in bench.tasks if task.id in chosen]

    def own_time(order: Sequence[float]) -> float:
        free_at = [0.0] * slots
        for length in (length for length in order for _ in range(bench.repeats)):
            free_at[free_at.index(min(free_at))] += length
        return max(free_at)

    stats = result.stats
    return {
        "live": stats["last"] - stats["first"],
        "own": own_time(lengths),
        "best": (stats["last"] - stats["first"]) / own_time(sorted(lengths, reverse=True)),
        "held": stats["most_held"],
        "cpu": result.measured.cpu * 1000 / result.load.trials,
    }


def fan_out(bench: Bench, contender: str) -> Figures:
    many, seconds = (2, 0.1) if bench.quick else (18, 5)
    one, all_ = (bench.run(contender, Load(bench.spread(1), 4, 5, seconds, n)) for n in (1, many))

    def trials(result: Result) -> float:
        return result.stats["last"] - result.stats["first"]

    def to_the_exit(result: Result) -> float:
        return result.measured.began + result.measured.wall - result.stats["first"]

    return {"trials": trials(all_) / trials(one), "exit": to_the_exit(all_) / to_the_exit(one)}


def whole(bench: Bench, contender: str) -> Figures:
    ids = [task.id for task in bench.tasks][: 2 if bench.quick else None]
    small, large = (bench.run(contender, Load(i, bench.repeats, 16)) for i in (ids[::10], ids))
    return _costs(small, large) | {
        "whole": large.measured.wall,
        "wall_growth": large.measured.wall / small.measured.wall,
        "driver_growth": large.measured.driver_mb / small.measured.driver_mb,
    }


def growth(bench: Bench, contender: str) -> Figures:
    figures = {}
    for each in measure_growth(DIMENSIONS[:1] if bench.quick else DIMENSIONS):
        figures |= {f"CPU {each.name}": each.cpu_ratio, f"Memory {each.name}": each.memory_ratio}
    return figures


@dataclass(frozen=True)
class Part:
    measure: Callable[[Bench, str], Figures]
    beside: Sequence[str]
    rows: Sequence[Row]
    by_default: bool = True


_CPU = Row("cpu", "CPU per added trial", "ms")
_MEMORY = Row("memory", "Memory per live trial", "MB")
_COSTS = [
    Row("wall", "Wall time per added trial", "ms"),
    Row("start_cpu", "CPU of start-up", "s"),
    Row("stored", "Result files per trial", "KB"),
    Row("journal", "Journal per trial", "KB"),
]
_AGAINST_TB = [replace(_CPU, target=Target(TB, 25, less=True)), *_COSTS]
_START = [
    Row("run", "2 tasks x 20 with instant replies, in a new workspace", "s", Target(INSPECT, 1.5)),
    Row("requests", "Model requests of that run", "requests"),
    Row("first", "Its first model request", "s", Target(EARLIER, 1 / 3)),
    Row("idle", "`run` with nothing to do", "s", Target(INSPECT, 0.3, "run")),
    Row("trial", "`trial`", "s", Target(EARLIER, 0.5)),
    Row("pytest", "One pytest test", "s", Target(EARLIER, 0.5)),
    Row("help", "`--help`", "s"),
]
_LATENCY = [
    Row("live", "500 live trials at 5 s a reply", "s", Target(OURS, 1.15, "own")),
    Row("best", "The same, over the model's own time with the longest trials first", "times"),
    Row("held", "Requests held at once", "requests"),
    Row("cpu", "CPU per trial of that run, with its start-up", "ms"),
]
_FAN_OUT = [
    Row("trials", "The trials of 18 models, over those of one", "times"),
    Row("exit", "The same, with the result files and the report", "times"),
]
_WHOLE = [
    Row("whole", "Every task 20 times", "s"),
    Row("wall_growth", "Wall time for 10 times the trials", "times"),
    Row("driver_growth", "The driver's peak memory for them", "times"),
]
_GROWTH = [
    Row(f"{cost} {dimension.name}", f"{cost} at 10 times the size: {dimension.name}", "times")
    for dimension in DIMENSIONS
    for cost in ("CPU", "Memory")
]
_INSTALL = Row("install", "`make run` in a fresh clone", "s", Target(EARLIER, 0.5))

PARTS = {  # The cheap ones come first.
    "start": Part(start, [EARLIER, INSPECT], _START),
    "models": Part(models, [EARLIER], [Row("ending", "18 models, last reply to exit", "s")]),
    "memory": Part(memory, [EARLIER], [replace(_MEMORY, target=Target(EARLIER, 1))]),
    "cpu": Part(cpu, [EARLIER, TB], _AGAINST_TB),
    "install": Part(install, [EARLIER], [_INSTALL]),
    "latency": Part(latency, [EARLIER], _LATENCY),
    "tb-memory": Part(memory, [TB], [_MEMORY], by_default=False),
    "fan-out": Part(fan_out, [EARLIER], _FAN_OUT, by_default=False),
    "growth": Part(growth, [], _GROWTH, by_default=False),
    "whole": Part(whole, [], [*_WHOLE, _CPU, *_COSTS], by_default=False),
}
