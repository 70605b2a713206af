"""Reads, writes and preconditions that several tools share."""

from typing import Any, TypeVar

from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError

from ..models import Base, Employee

Row = TypeVar("Row", bound=Base)


def rows(ctx: Context, model: type[Row], **equal: Any) -> list[Row]:
    return list(ctx.db.scalars(select(model).filter_by(**equal).order_by(model.id)))


def create(ctx: Context, model: type[Row], prefix: str, **values: Any) -> Row:
    row = model(id=ctx.next_id(model, prefix), **values)
    ctx.db.add(row)
    ctx.db.flush()
    return row


def current_employee(ctx: Context, employee_id: str) -> Employee:
    employee = ctx.get(Employee, employee_id)
    if employee.status in ("suspended", "closed"):
        raise ToolError(f"The account of {employee_id} is {employee.status}.")
    return employee
