"""People, engagements and who works on what."""

from typing import Annotated, Any

from pydantic import Field

from twentyfold.toolkit import Context, tool

from ..models import AccessGrant, Device, Employee, Engagement, Licence, Staffing
from .records import rows


@tool
def find_employees(
    ctx: Context,
    query: Annotated[str, Field(min_length=2, description="Part of a name, email address or id")],
) -> list[Employee]:
    """Search the staff directory, contractors included."""
    text = query.strip().casefold()
    return [e for e in rows(ctx, Employee) if text in f"{e.id} {e.name} {e.email}".casefold()]


@tool
def get_employee(ctx: Context, employee_id: str) -> dict[str, Any]:
    """One person, with their staffing, workspace access, devices and software licences."""
    return {"employee": ctx.get(Employee, employee_id)} | {
        model.__tablename__: rows(ctx, model, employee_id=employee_id)
        for model in (Staffing, AccessGrant, Device, Licence)
    }


@tool
def list_engagements(ctx: Context) -> list[Engagement]:
    """Every client engagement, with its conflict group, restriction and legal hold."""
    return rows(ctx, Engagement)
