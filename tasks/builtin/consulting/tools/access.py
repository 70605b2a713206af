"""Accounts, client workspaces and software licences."""

from datetime import date
from typing import Any, Literal

from twentyfold.toolkit import Context, ToolError, tool

from ..models import AccessGrant, AccountAction, Employee, Engagement, Licence, Software
from .records import create, current_employee, rows


@tool
def secure_account(
    ctx: Context,
    employee_id: str,
    action: Literal["reset_password", "reset_mfa", "revoke_sessions"],
) -> AccountAction:
    """Run one action on an account. A reset sends a link to the person's recovery address."""
    current_employee(ctx, employee_id)
    return create(ctx, AccountAction, "AA-", employee_id=employee_id, action=action)


@tool
def disable_account(
    ctx: Context, employee_id: str, status: Literal["suspended", "closed"]
) -> Employee:
    """End all sign-ins. `suspended` keeps the person's mail and files; `closed` erases them."""
    employee = current_employee(ctx, employee_id)
    employee.status = status
    return employee


@tool
def grant_access(
    ctx: Context,
    employee_id: str,
    engagement_id: str,
    level: Literal["read", "edit"],
    expires_on: date,
) -> AccessGrant:
    """Give a person access to an engagement's workspace."""
    current_employee(ctx, employee_id)
    ctx.get(Engagement, engagement_id)
    if expires_on <= ctx.today:
        raise ToolError("The expiry date must be after today.")
    grant = {"employee_id": employee_id, "engagement_id": engagement_id, "status": "active"}
    if rows(ctx, AccessGrant, **grant):
        raise ToolError(f"{employee_id} already has access to {engagement_id}.")
    return create(ctx, AccessGrant, "AG-", level=level, expires_on=expires_on, **grant)


@tool
def revoke_access(ctx: Context, grant_id: str) -> AccessGrant:
    """End an active workspace grant."""
    grant = ctx.get(AccessGrant, grant_id)
    if grant.status != "active":
        raise ToolError(f"Grant {grant_id} is {grant.status}.")
    grant.status = "revoked"
    return grant


@tool
def list_software(ctx: Context) -> list[dict[str, Any]]:
    """The software catalogue, with each product's seats and the licences that fill them."""
    return [
        {
            "product": product,
            "licences": rows(ctx, Licence, software_id=product.id, status="active"),
        }
        for product in rows(ctx, Software)
    ]


@tool
def assign_licence(ctx: Context, employee_id: str, software_id: str) -> Licence:
    """Give a person a free seat of a product."""
    current_employee(ctx, employee_id)
    product = ctx.get(Software, software_id)
    held = rows(ctx, Licence, software_id=software_id, status="active")
    if any(licence.employee_id == employee_id for licence in held):
        raise ToolError(f"{employee_id} already has {product.name}.")
    if len(held) >= product.seats:
        raise ToolError(f"All {product.seats} seats of {product.name} are taken.")
    return create(
        ctx, Licence, "LC-", software_id=software_id, employee_id=employee_id, status="active"
    )


@tool
def release_licence(ctx: Context, licence_id: str) -> Licence:
    """Take an active licence from its holder, freeing the seat."""
    licence = ctx.get(Licence, licence_id)
    if licence.status != "active":
        raise ToolError(f"Licence {licence_id} is {licence.status}.")
    licence.status = "released"
    return licence
