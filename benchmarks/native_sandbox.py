"""What a native trial's backend costs: open it, make the reference calls, read the state.

    python benchmarks/native_sandbox.py [--repeats 20] [--postgres-url-env NAME]

CPU time is this process's alone, so it leaves out a PostgreSQL server's.
"""

import argparse
import asyncio
import time
from contextlib import aclosing
from pathlib import Path

from twentyfold.suite import Suite, SuiteSettings, Task
from twentyfold.tasks import native


async def trial(suite: Suite, task: Task) -> None:
    async with suite.open(task) as session:
        for call in task.reference:
            await session.call(call.tool, call.arguments)
        await session.state()


async def measure(settings: SuiteSettings, repeats: int) -> None:
    async with aclosing(native.load(settings, Path.cwd())) as suite:
        await suite.validate()
        cpu, wall = time.process_time(), time.perf_counter()
        for task in suite.tasks:
            await asyncio.gather(*(trial(suite, task) for _ in range(repeats)))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    trials = len(suite.tasks) * repeats
    calls = sum(len(task.reference) for task in suite.tasks) / len(suite.tasks)
    print(f"{trials} trials of {calls:.1f} calls on {suite.identity().backend}")
    print(f"per trial: {cpu / trials * 1000:.1f} ms CPU, {wall / trials * 1000:.1f} ms wall")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--postgres-url-env")
    options = parser.parse_args()
    asyncio.run(measure(SuiteSettings(postgres_url_env=options.postgres_url_env), options.repeats))
