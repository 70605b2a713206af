"""What the tools of a native suite are written with.

@tool
def cancel_order(ctx: Context, order_id: str) -> Order:
    '''The docstring is the description that the agent sees.'''
    order = ctx.get(Order, order_id)
    if order.status != "placed":
        raise ToolError(f"order {order_id} is already {order.status}")
    order.status = "cancelled"
    return order
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, TypeVar

from sqlalchemy import Table, select
from sqlalchemy.orm import Session, class_mapper

__all__ = ["Context", "ToolError", "tool"]

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M")
_MARK = "__twentyfold_tool__"


class ToolError(Exception):
    """Refuses a call: the agent reads the text, and all that the call wrote is rolled back."""


def tool(function: F) -> F:
    """Offer a function to the agent. It takes a `Context`, then annotated arguments."""
    setattr(function, _MARK, True)
    return function


def is_tool(value: object) -> bool:
    return callable(value) and getattr(value, _MARK, None) is True


@dataclass(frozen=True)
class Context:
    """One call's view of its trial. The call is one transaction, committed when it returns."""

    db: Session
    now: datetime
    """The suite's clock, aware and in UTC."""
    tables: Mapping[str, Table]
    """Every table by name, for a domain whose tables are reflected and have no models."""
    starting_ids: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By table, the text ids that the trial began with."""

    @property
    def today(self) -> date:
        return self.now.date()

    def get(self, model: type[M], key: object) -> M:
        """The row with this primary key. Without one, the call is refused."""
        row = self.db.get(model, key)
        if row is None:
            raise ToolError(f"no {_table(model).name} row with id {key!r}")
        return row

    def next_id(self, model: type[Any] | Table, prefix: str) -> str:
        """`prefix` and one more than the highest number that follows it, padded like that one."""
        table = _table(model)
        [key] = table.primary_key
        self.db.flush()
        # A new row with the id of a deleted one would be graded as that row, changed.
        ids = [*self.db.scalars(select(key)), *self.starting_ids.get(table.key, ())]
        tails = [i.removeprefix(prefix) for i in ids if i.startswith(prefix)]
        last = max(filter(str.isdecimal, tails), key=int, default="0")
        return f"{prefix}{int(last) + 1:0{len(last)}d}"


def _table(model: type[Any] | Table) -> Any:
    return model if isinstance(model, Table) else class_mapper(model).local_table
