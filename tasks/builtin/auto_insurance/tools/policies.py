"""Policies, and the drivers and vehicles on them."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..models import AreaNotice, Driver, Invoice, Policy, Vehicle
from .records import active_policy, create, insured_vehicle, rows

Deductible = Literal[250, 500, 1000, 2000]


@tool
def get_policy(ctx: Context, policy_id: str) -> dict[str, Any]:
    """A policy with its drivers and vehicles. A null deductible means no such coverage."""
    return {
        "policy": ctx.get(Policy, policy_id),
        "drivers": rows(ctx, Driver, policy_id=policy_id),
        "vehicles": rows(ctx, Vehicle, policy_id=policy_id),
    }


@tool
def list_area_notices(ctx: Context, postal_code: str) -> list[AreaNotice]:
    """Storm watches and disaster declarations for a postal code, past and present."""
    return rows(ctx, AreaNotice, postal_code=postal_code.strip())


@tool
def add_driver(
    ctx: Context,
    policy_id: str,
    name: Annotated[str, Field(min_length=1, description="First and last name")],
    birth_date: date,
    licence_number: str,
    rating: Literal["standard", "learner", "youthful", "good_student", "student_away"],
) -> Driver:
    """Add a listed driver to an active policy, from today."""
    active_policy(ctx, policy_id)
    licence_number = licence_number.strip().upper()
    if birth_date.year > ctx.today.year - 15:
        raise ToolError("That birth date is too recent for a driver.")
    if rows(ctx, Driver, policy_id=policy_id, licence_number=licence_number):
        raise ToolError(f"Licence {licence_number} is already on this policy.")
    return create(
        ctx,
        Driver,
        "DR-",
        policy_id=policy_id,
        name=name.strip(),
        birth_date=birth_date,
        licence_number=licence_number,
        role="listed",
        rating=rating,
    )


@tool
def remove_driver(ctx: Context, driver_id: str) -> Driver:
    """Take a listed driver off an active policy, from today."""
    driver = ctx.get(Driver, driver_id)
    active_policy(ctx, driver.policy_id)
    if driver.role != "listed":
        raise ToolError(f"Only a listed driver can be removed; this one is {driver.role}.")
    driver.role = "removed"
    return driver


@tool
def add_vehicle(
    ctx: Context,
    policy_id: str,
    vin: Annotated[str, Field(pattern=r"^[A-Za-z0-9]{17}$")],
    model_year: Annotated[int, Field(ge=1950, le=2100)],
    description: Annotated[str, Field(description="Make and model")],
    electric: bool,
    financed: Annotated[bool, Field(description="Bought with a loan, or leased")],
    collision_deductible: Annotated[Deductible | None, Field(description="null: no coverage")],
    comprehensive_deductible: Annotated[Deductible | None, Field(description="null: no coverage")],
    roadside: bool,
    rental: bool,
    added_on: Annotated[date, Field(description="The day coverage starts")],
) -> Vehicle:
    """Add a vehicle to an active policy."""
    _within_term(active_policy(ctx, policy_id), added_on)
    if rows(ctx, Vehicle, vin=vin.upper(), removed_on=None):
        raise ToolError(f"VIN {vin} is already insured.")
    return create(
        ctx,
        Vehicle,
        "VH-",
        policy_id=policy_id,
        vin=vin.upper(),
        model_year=model_year,
        description=description,
        electric=electric,
        financed=financed,
        collision_deductible=collision_deductible,
        comprehensive_deductible=comprehensive_deductible,
        roadside=roadside,
        rental=rental,
        added_on=added_on,
    )


@tool
def remove_vehicle(ctx: Context, vehicle_id: str, removed_on: date) -> Vehicle:
    """End a vehicle's coverage. A policy must keep at least one vehicle."""
    vehicle = insured_vehicle(ctx, vehicle_id)
    _within_term(ctx.get(Policy, vehicle.policy_id), removed_on)
    if len(rows(ctx, Vehicle, policy_id=vehicle.policy_id, removed_on=None)) == 1:
        raise ToolError("This is the policy's only vehicle. Add its replacement first.")
    vehicle.removed_on = removed_on
    return vehicle


@tool
def set_deductible(
    ctx: Context,
    vehicle_id: str,
    coverage: Literal["collision", "comprehensive"],
    deductible: Deductible,
) -> Vehicle:
    """Change one deductible from today. A coverage the vehicle lacks is added."""
    vehicle = insured_vehicle(ctx, vehicle_id)
    setattr(vehicle, f"{coverage}_deductible", deductible)
    return vehicle


@tool
def cancel_policy(
    ctx: Context,
    policy_id: str,
    cancelled_from: Annotated[date, Field(description="The first day without coverage")],
) -> Policy:
    """Cancel an active policy. This refunds nothing by itself and cannot be undone."""
    policy = active_policy(ctx, policy_id)
    _within_term(policy, cancelled_from)
    policy.status = "cancelled"
    policy.cancelled_from = cancelled_from
    return policy


@tool
def reinstate_policy(ctx: Context, policy_id: str) -> Policy:
    """Make a lapsed policy active again. No invoice may be open past its due date."""
    policy = ctx.get(Policy, policy_id)
    if policy.status != "lapsed":
        raise ToolError(f"Policy {policy_id} is {policy.status}, not lapsed.")
    unpaid = rows(ctx, Invoice, policy_id=policy_id, status="open")
    if overdue := [invoice.id for invoice in unpaid if invoice.due_on < ctx.today]:
        raise ToolError(f"Still overdue: {', '.join(overdue)}.")
    policy.status = "active"
    policy.lapsed_on = None
    return policy


def _within_term(policy: Policy, day: date) -> None:
    if not policy.term_start <= day < policy.term_end:
        raise ToolError(f"{day} is outside the term, {policy.term_start} to {policy.term_end}.")
