"""Find reads that write a graded row, so that an agent fails for looking once more.

Nothing marks a tool as a read. We go by its name, or by a log being all that it writes.
"""

import re
from collections.abc import AsyncIterator, Iterator, Sequence

from twentyfold.judges.audit.reference_runner import ReferenceRunner
from twentyfold.judges.effects import effects
from twentyfold.messages import Tool
from twentyfold.schema import Json
from twentyfold.suite import Call
from twentyfold.verdict import Effect

_READING = {"get", "find", "list", "search", "look", "lookup", "read", "view", "show", "fetch"}
_LOGS = {"log", "logs", "audit", "audits", "trail", "access", "accesses", "views", "lookups"}
_ANY_OF_TYPE: dict[str, Json] = {"integer": 1, "number": 1, "boolean": False, "array": []}


async def that_write(
    runner: ReferenceRunner, writers: Sequence[str]
) -> AsyncIterator[tuple[Call, list[Effect]]]:
    """Each read that, made after the reference, leaves effects. Most tasks need one run."""
    calls = [
        Call(tool.name, _arguments(tool, runner))
        for tool in runner.baseline.tools
        if _named_as_read(tool) or (tool.name in writers and _has_log(runner.baseline.state))
    ]
    named = {tool.name for tool in runner.baseline.tools if _named_as_read(tool)}
    reads = [call for call in calls if call.tool in named]
    if reads and not await _left_by(runner, reads):
        calls = [call for call in calls if call not in reads]
    for call in calls:
        found = await _left_by(runner, [call])
        if found and (call.tool in named or await _only_logs(runner, call)):
            yield call, found


async def _left_by(runner: ReferenceRunner, extra: list[Call]) -> list[Effect]:
    """Both states come from one session, so that what differs between runs does not count."""
    async with runner.open(extra_steps=len(extra)) as player:
        for call in runner.task.reference:
            await player.call(call)
        before = (await player.finish()).state
        for call in extra:
            await player.call(call)
        after = (await player.finish()).state
    both = await runner.between(before, after) if before != after else None
    return effects(both) if both else []


async def _only_logs(runner: ReferenceRunner, call: Call) -> bool:
    """Whether a call that is made first thing writes to logs alone, and is not named for that."""
    async with runner.open() as player:
        await player.call(call)
        after = (await player.finish()).state
    start = runner.baseline.state
    changed = [table for table in after if after[table] != start[table]]
    logs = bool(changed) and all(_words(table) & _LOGS for table in changed)
    return logs and not _words(call.tool) & (_LOGS | {"record", "add", "write", "create", "grant"})


def _has_log(state: Json) -> bool:
    return any(_words(table) & _LOGS for table in state)


def _words(name: str) -> set[str]:
    return set(_split(name))


def _split(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]


def _named_as_read(tool: Tool) -> bool:
    words = _split(tool.name)
    return bool(words) and words[0] in _READING and not {"and", "or"} & set(words)


def _arguments(tool: Tool, runner: ReferenceRunner) -> dict[str, Json]:
    """Those of a reference call of the domain, or else a guess."""
    tasks = [runner.task, *(t for t in runner.suite.tasks if t.domain == runner.task.domain)]
    for call in (call for task in tasks for call in task.reference if call.tool == tool.name):
        return call.arguments
    properties = tool.parameters.get("properties", {})
    return {
        name: next(_guesses(name, properties.get(name), tool, runner))
        for name in tool.parameters.get("required", [])
    }


def _guesses(name: str, schema: Json, tool: Tool, runner: ReferenceRunner) -> Iterator[Json]:
    schema = schema if isinstance(schema, dict) else {}
    yield from schema.get("enum", ())
    yield from (c.arguments[name] for c in runner.task.reference if name in c.arguments)
    thing = _split(tool.name)[-1] if name == "id" else name.removesuffix("_id")
    firsts = [(table, rows[0]) for table, rows in runner.baseline.state.items() if rows]
    yield from (row["id"] for table, row in firsts if table.startswith(thing) and "id" in row)
    yield from (row[name] for _, row in firsts if row.get(name) is not None)
    yield _ANY_OF_TYPE.get(str(schema.get("type")), "a")
