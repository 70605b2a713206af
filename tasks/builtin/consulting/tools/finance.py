"""Expense claims and timesheets."""

from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Employee, Expense, Staffing, TimeEntry
from .records import create, current_employee, rows


@tool
def list_expenses(ctx: Context, employee_id: str) -> list[Expense]:
    """A person's expense claims, in pounds."""
    ctx.get(Employee, employee_id)
    return rows(ctx, Expense, employee_id=employee_id)


@tool
def approve_expense(
    ctx: Context, expense_id: str, amount: Annotated[Decimal, Field(gt=0, decimal_places=2)]
) -> Expense:
    """Release a held claim for payment, in full or in part. This is final."""
    expense = ctx.get(Expense, expense_id)
    if expense.status != "held":
        raise ToolError(f"Expense {expense_id} is {expense.status}, not held.")
    if amount > expense.claimed:
        raise ToolError(f"Only {expense.claimed} was claimed.")
    expense.status = "approved"
    expense.approved = amount
    return expense


@tool
def list_time_entries(ctx: Context, employee_id: str) -> list[TimeEntry]:
    """A person's recent hours, by day and engagement."""
    ctx.get(Employee, employee_id)
    return rows(ctx, TimeEntry, employee_id=employee_id)


@tool
def move_hours(
    ctx: Context, entry_id: str, to_engagement_id: str, hours: Annotated[int, Field(ge=1)]
) -> list[TimeEntry]:
    """Move hours from an entry to another engagement. Returns that day's entries."""
    source = ctx.get(TimeEntry, entry_id)
    current_employee(ctx, source.employee_id)
    if to_engagement_id == source.engagement_id:
        raise ToolError(f"Entry {entry_id} is already on {to_engagement_id}.")
    if hours > source.hours:
        raise ToolError(f"Entry {entry_id} has only {source.hours} hours.")
    _require_staffed(ctx, source.employee_id, to_engagement_id, source.day)
    day = {"employee_id": source.employee_id, "day": source.day}
    if existing := rows(ctx, TimeEntry, engagement_id=to_engagement_id, **day):
        existing[0].hours += hours
    else:
        create(
            ctx,
            TimeEntry,
            "TE-",
            engagement_id=to_engagement_id,
            hours=hours,
            invoiced=False,
            **day,
        )
    source.hours -= hours
    return rows(ctx, TimeEntry, **day)


def _require_staffed(ctx: Context, employee_id: str, engagement_id: str, day: date) -> None:
    spells = rows(ctx, Staffing, employee_id=employee_id, engagement_id=engagement_id)
    if not any(spell.starts_on <= day <= spell.ends_on for spell in spells):
        raise ToolError(f"{employee_id} was not staffed on {engagement_id} on {day}.")
