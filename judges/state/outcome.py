"""One state as grading sees it: graded cells, with the ids generated since the start marked."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from twentyfold.judges.state.values import as_text, canonical
from twentyfold.schema import Json
from twentyfold.suite import Row, TableRules, Tables


class NewId(NamedTuple):
    table: str
    text: str


Namer: TypeAlias = Callable[[NewId], str]
"""What stands for a generated id when cells are compared."""


class Outcome:
    def __init__(
        self,
        start: Tables,
        tables: Tables,
        rules: Mapping[str, TableRules],
        masks: Mapping[str, Mapping[int, Row]] | None = None,
    ) -> None:
        """`masks` holds, by table and position, rows with their accepted values masked."""
        self.tables = dict(tables)
        self._stored: dict[int, Row] = {}
        for table, rows in (masks or {}).items():
            stored = tables.get(table, ())
            self.tables[table] = [rows.get(position, row) for position, row in enumerate(stored)]
            self._stored |= {id(row): stored[position] for position, row in rows.items()}
        self.rules = rules
        self.new_ids: dict[NewId, Json] = {}
        for table, rule in rules.items():
            # A final state shares the tables that nobody touched with the start.
            if tables.get(table) is not start.get(table) and _id_source(table, rules) == table:
                column = rule.key[0]
                old = {as_text(row.get(column)) for row in start.get(table, ())}
                for row in tables.get(table, ()):
                    if (text := as_text(row.get(column))) not in old:
                        self.new_ids[NewId(table, text)] = row.get(column)
        grown = {new.table for new in self.new_ids}
        self._id_columns: dict[str, dict[str, str]] = {table: {} for table in rules}
        for table in rules if grown else ():
            self._id_columns[table] = {c: s for c, s in _id_columns(table, rules) if s in grown}

    def stored(self, row: Row) -> Row:
        """One of this state's rows as the database holds it."""
        return self._stored.get(id(row), row)

    def graded(self, table: str, row: Row) -> Row:
        rule = self.rules[table]
        return {c: v for c, v in row.items() if c not in rule.ignored or c in rule.key}

    def cells(self, table: str, row: Row, name: Namer) -> dict[str, str]:
        """The graded cells in comparable form. An absent cell and a null are the same."""
        graded = self.graded(table, row)
        return {c: self.cell(table, c, v, name) for c, v in graded.items() if v is not None}

    def cell(self, table: str, column: str, value: Json, name: Namer) -> str:
        source = self._id_columns[table].get(column)

        def form(item: Json, unordered: bool = False) -> str:
            if isinstance(item, list):
                items = [form(inner) for inner in item]
                return f"[{','.join(sorted(items) if unordered else items)}]"
            if new := self._new_id(source, item):
                return f"<{isinstance(item, str)} {name(new)!r}>"
            return canonical(item)

        return form(value, column in self.rules[table].unordered)

    def mentions(self, table: str, row: Row) -> Iterator[tuple[str, NewId]]:
        """Each generated id in a row, its own included, with the place where it stands."""

        def walk(place: str, source: str, item: Json, ordered: bool) -> Iterator[tuple[str, NewId]]:
            if new := self._new_id(source, item):
                yield f"{place} {isinstance(item, str)}", new
            elif isinstance(item, list):
                for index, inner in enumerate(item):
                    yield from walk(f"{place}[{index if ordered else ''}]", source, inner, True)

        unordered = self.rules[table].unordered
        for column, source in self._id_columns[table].items():
            yield from walk(repr(column), source, row.get(column), column not in unordered)

    def linked_rows(self) -> Iterator[tuple[str, Row]]:
        """The rows that hold a generated id."""
        for table in sorted(self.rules):
            if self.may_link(table):
                rows = self.tables.get(table, ())
                yield from ((table, row) for row in rows if any(self.mentions(table, row)))

    def may_link(self, table: str) -> bool:
        return bool(self._id_columns[table])

    def translated(self, table: str, column: str, value: Json, ids: Mapping[NewId, Json]) -> Json:
        """A value with its generated ids replaced by those in `ids`."""
        if isinstance(value, list):
            return [self.translated(table, column, item, ids) for item in value]
        new = self._new_id(self._id_columns[table].get(column), value)
        return ids.get(new, value) if new else value

    def _new_id(self, source: str | None, value: Json) -> NewId | None:
        if source is None or value is None or isinstance(value, list | dict):
            return None
        new = NewId(source, as_text(value))
        return new if new in self.new_ids else None


def _id_source(table: str, rules: Mapping[str, TableRules]) -> str | None:
    """The table that generates this table's key: itself, or the one its key refers to."""
    seen = set()
    while table in rules and len(rules[table].key) == 1 and table not in seen:
        seen.add(table)
        rule = rules[table]
        if rule.key[0] not in rule.references:
            return table if rule.generated else None
        table = rule.references[rule.key[0]]
    return None


def _id_columns(table: str, rules: Mapping[str, TableRules]) -> Iterator[tuple[str, str]]:
    rule = rules[table]
    for column, target in (dict.fromkeys(rule.key[:1], table) | dict(rule.references)).items():
        source = _id_source(target, rules)
        if source and (column in rule.key or column not in rule.ignored):
            yield column, source
