"""What is known of a domain once its tables exist."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection, MetaData

from twentyfold.legacy.backends import BackendBehaviour
from twentyfold.sandbox.tool_results import ResultReader
from twentyfold.suite import Row, TableRules


@dataclass(frozen=True)
class Layout:
    metadata: MetaData
    rules: dict[str, TableRules]
    """For the graded tables only."""
    read_state: Callable[[Connection], dict[str, list[Row]]]
    read_ids: Callable[[Connection], dict[str, list[str]]]
    behaviour: BackendBehaviour
    has_row_security: bool

    @cached_property
    def read_result(self) -> ResultReader:
        columns = (frozenset(c.name for c in t.columns) for t in self.metadata.tables.values())
        return ResultReader(self.behaviour.whole_results, set(columns))
