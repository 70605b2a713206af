"""Play a task's reference calls to learn which of them write."""

from dataclasses import dataclass

from twentyfold.suite import Baseline, Call, Suite, Task, ToolResult


@dataclass(frozen=True)
class Step:
    call: Call
    result: ToolResult
    changed: bool


async def rehearse(suite: Suite, task: Task, baseline: Baseline) -> list[Step]:
    steps = []
    async with suite.open(baseline.as_begun(task)) as session:
        before = await session.state()
        for call in task.reference:
            result = await session.call(call.tool, call.arguments)
            after = await session.state()
            steps.append(Step(call, result, after != before))
            before = after
    return steps
