"""What is known of a domain once its tables exist."""

from dataclasses import dataclass

from sqlalchemy import MetaData

from twentyfold.sandbox.sql_state import StateReader
from twentyfold.suite import TableRules


@dataclass(frozen=True)
class Layout:
    metadata: MetaData
    rules: dict[str, TableRules]
    """For the graded tables only."""
    read_state: StateReader
