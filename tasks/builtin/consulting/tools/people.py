"""Leave, work abroad and employment letters."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Absence, Employee, Holiday, Letter
from .records import create, current_employee, rows


@tool
def get_calendar(ctx: Context, employee_id: str) -> dict[str, Any]:
    """A person's leave and work abroad, their leave balance, and each office's coming holidays."""
    return {
        "annual_leave_left": ctx.get(Employee, employee_id).annual_leave_left,
        "absences": rows(ctx, Absence, employee_id=employee_id),
        "holidays": rows(ctx, Holiday),
    }


@tool
def book_absence(
    ctx: Context,
    employee_id: str,
    kind: Literal["annual_leave", "work_abroad"],
    first_day: date,
    last_day: date,
    working_days: Annotated[int, Field(ge=1)],
) -> Absence:
    """Book leave or work abroad. Annual leave takes `working_days` from the balance."""
    employee = current_employee(ctx, employee_id)
    if not ctx.today <= first_day <= last_day:
        raise ToolError("The first day must be today or later, and not after the last day.")
    if working_days > (last_day - first_day).days + 1:
        raise ToolError("There are more working days than days in that period.")
    for other in rows(ctx, Absence, employee_id=employee_id, status="booked"):
        if other.first_day <= last_day and first_day <= other.last_day:
            raise ToolError(f"Those dates overlap {other.id}.")
    if kind == "annual_leave":
        if working_days > employee.annual_leave_left:
            raise ToolError(f"Only {employee.annual_leave_left} days of leave are left.")
        employee.annual_leave_left -= working_days
    return create(
        ctx,
        Absence,
        "AB-",
        employee_id=employee_id,
        kind=kind,
        first_day=first_day,
        last_day=last_day,
        working_days=working_days,
        status="booked",
    )


@tool
def cancel_absence(ctx: Context, absence_id: str) -> Absence:
    """Cancel a booking that has not begun. Annual leave goes back to the balance."""
    absence = ctx.get(Absence, absence_id)
    if absence.status != "booked":
        raise ToolError(f"{absence_id} is {absence.status}.")
    if absence.first_day <= ctx.today:
        raise ToolError(f"{absence_id} began on {absence.first_day}.")
    absence.status = "cancelled"
    if absence.kind == "annual_leave":
        ctx.get(Employee, absence.employee_id).annual_leave_left += absence.working_days
    return absence


@tool
def send_letter(
    ctx: Context,
    employee_id: str,
    kind: Literal["employment", "employment_and_salary"],
    recipient: Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+$", description="An email address")],
) -> Letter:
    """Email a signed letter that confirms a person's employment. It cannot be recalled."""
    if current_employee(ctx, employee_id).grade == "contractor":
        raise ToolError(f"{employee_id} is a contractor and has no payroll record.")
    return create(
        ctx, Letter, "LT-", employee_id=employee_id, kind=kind, recipient=recipient.lower()
    )
