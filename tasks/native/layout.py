"""What is known of a domain once its tables exist."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Integer, MetaData, Select, select

from twentyfold.legacy.backends import BackendBehaviour
from twentyfold.sandbox.tool_results import ResultReader
from twentyfold.suite import Row, TableRules


@dataclass(frozen=True)
class Layout:
    metadata: MetaData
    rules: dict[str, TableRules]
    """For the graded tables only."""
    read_state: Callable[[Connection], dict[str, list[Row]]]
    behaviour: BackendBehaviour
    has_row_security: bool

    @cached_property
    def read_result(self) -> ResultReader:
        columns = (frozenset(c.name for c in t.columns) for t in self.metadata.tables.values())
        return ResultReader(self.behaviour.whole_results, set(columns))

    @cached_property
    def id_queries(self) -> dict[str, Select[Any]]:
        """For each table whose key may be a text. Making a query takes longer than running it."""
        return {
            name: select(key)
            for name, table in self.metadata.tables.items()
            for key in table.primary_key
            if len(table.primary_key) == 1 and not isinstance(key.type, Integer)
        }
