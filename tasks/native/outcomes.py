"""A task's acceptable outcomes, derived by making its reference calls."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from tasks.native.rows import way_out
from tasks.native.session import NativeSession
from tasks.native.task import NativeTask
from twentyfold.documents import Place
from twentyfold.errors import BadInput
from twentyfold.schema import Json
from twentyfold.suite import Tables

Opener = Callable[[], AbstractAsyncContextManager[NativeSession]]


@dataclass(frozen=True)
class Outcomes:
    states: list[Tables]
    failure: BadInput | None

    def expected(self) -> list[Tables]:
        self.refuse_if_flawed()
        return self.states

    def refuse_if_flawed(self) -> None:
        if self.failure:
            raise self.failure


async def derive(task: NativeTask, open_session: Opener) -> Outcomes:
    routes: list[tuple[Place, Json]] = [(["reference"], task.file.reference)]
    routes += [(["also_accept", i], calls) for i, calls in enumerate(task.file.also_accept)]
    states: list[Tables] = []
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
    return Outcomes(states, None)
