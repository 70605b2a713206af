"""See what each call writes, by making the calls again on a fresh backend."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from twentyfold.judges.state.values import canonical, identical
from twentyfold.judges.steps.writes import Write, column_of, is_about, key_of
from twentyfold.records.verdict import Effect
from twentyfold.sandbox.calls import make_calls
from twentyfold.schema import Json
from twentyfold.suite import Call, Row, StateComparison, Suite, TableRules, Tables, Task


class _RowChange(NamedTuple):
    call: int
    table: str
    before: Row | None
    after: Row | None


@dataclass(frozen=True)
class WatchedWrites:
    changes: list[_RowChange]
    rules: Mapping[str, TableRules]

    @cached_property
    def _by_row(self) -> dict[tuple[str, str | None], list[_RowChange]]:
        found = defaultdict(list)
        for change in self.changes:
            row = change.after or change.before or {}
            found[change.table, key_of(row, self.rules[change.table])].append(change)
        return found

    def __call__(self, effect: Effect) -> list[Write]:
        writes, rule = [], self.rules.get(effect.table, TableRules())
        key = effect.key if rule.key else None
        for call, _, before, after in self._by_row.get((effect.table, key), ()):
            # A row without a key is changed by going and coming again.
            row = after or (before if rule.key or effect.field is None else None)
            if row is None or not is_about(effect, row, rule):
                continue
            if effect.field is None:
                if before is None or after is None:
                    writes.append(Write(call))
            elif after is not None:
                column = column_of(effect, after)
                if before is None or not identical(before.get(column), after.get(column)):
                    writes.append(Write(call, after.get(column)))
        return writes


async def watch(
    suite: Suite, task: Task, calls: Mapping[int, Call], states: StateComparison
) -> tuple[WatchedWrites, Tables]:
    """What the calls, given by their numbers, wrote, and the state that they left."""
    changes: list[_RowChange] = []
    last, numbers = states.start, list(calls)

    def see(index: int, state: Json) -> None:
        nonlocal last
        state = states.read(state) if states.read else state
        for table, rule in states.rules.items():
            if (before := last.get(table, ())) != (after := state.get(table, ())):
                rows = _changed(before, after, rule)
                changes.extend(_RowChange(numbers[index], table, *row) for row in rows)
        last = state

    if calls:
        await make_calls(suite, task, calls.values(), after_each=see)
    return WatchedWrites(changes, states.rules), last


def _changed(
    before: Sequence[Row], after: Sequence[Row], rule: TableRules
) -> Iterator[tuple[Row | None, Row | None]]:
    old, new = _by_name(before, rule), _by_name(after, rule)
    return ((old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name))


def _by_name(rows: Sequence[Row], rule: TableRules) -> dict[tuple[str | None, int], Row]:
    copies: Counter[str | None] = Counter()
    named = {}
    for row in rows:
        name = key_of(row, rule) if rule.key else canonical(row)
        copies[name] += 1
        named[name, copies[name]] = row
    return named
