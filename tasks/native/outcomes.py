"""A task's acceptable outcomes, derived by making its reference calls."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from twentyfold.errors import BadInput
from twentyfold.schema import Json
from twentyfold.suite import Tables
from twentyfold.tasks.native.rows import way_out
from twentyfold.tasks.native.session import NativeSession
from twentyfold.tasks.native.task import NativeTask
from twentyfold.yaml_file import Place

Opener = Callable[[], AbstractAsyncContextManager[NativeSession]]


_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")


@dataclass(frozen=True)
class Outcomes:
    states: list[Tables]
    """The reference's first."""
    failure: BadInput | None = None
    """A call failed, so there are no states."""
    real_time: BadInput | None = None
    """The states hold the moment at which they were derived, so no trial can match them."""

    @cached_property
    def rows(self) -> int:
        return sum(len(table) for state in self.states for table in state.values())


async def derive(task: NativeTask, open_session: Opener) -> Outcomes:
    routes: list[tuple[Place, Json]] = [(["reference"], task.file.reference)]
    routes += [(["also_accept", i], calls) for i, calls in enumerate(task.file.also_accept)]
    states: list[Tables] = []
    began = datetime.now(UTC)
    for place, calls in routes:
        async with open_session() as session:
            for index, call in enumerate(calls):
                result = await session.call(call.tool, call.arguments)
                if result.is_error:
                    await session.state()  # Another program's error may be a lost database.
                    names = [tool.name for tool in await session.tools()]
                    problem = (
                        f"{call.tool} failed ({result.text.removeprefix('Error: ')[:400]}). "
                        "Correct the call, the rows or the tool."
                        if call.tool in names
                        else f"there is no tool `{call.tool}`. {way_out(call.tool, names)}"
                    )
                    return Outcomes([], task.document.error([*place, index], problem))
            states.append(await session.state())
    for table, column, moment in _graded_times(task, states, began):
        if began - timedelta(seconds=1) <= moment <= datetime.now(UTC) and moment != task.clock:
            problem = (
                f"{table}.{column} gets the real time, which no trial can match. Take it from a "
                f"pinned clock, or add it to tables.{table}.ignore in domain.yaml."
            )
            return Outcomes(states, real_time=task.document.error(["reference"], problem))
    return Outcomes(states)


def _graded_times(
    task: NativeTask, states: list[Tables], near: datetime
) -> Iterator[tuple[str, str, datetime]]:
    month = f"{near:%Y-%m-}"
    for table, rules in task.domain.layout.rules.items():
        for row in (row for state in states for row in state[table]):
            for column in row.keys() - rules.ignored:
                value = row[column]
                if isinstance(value, str) and value.startswith(month) and _MOMENT.match(value):
                    with suppress(ValueError):
                        moment = datetime.fromisoformat(value)
                        yield table, column, moment if moment.tzinfo else moment.replace(tzinfo=UTC)
