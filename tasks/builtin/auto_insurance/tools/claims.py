"""Claims, rental cars, glass work and roadside help."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Claim, Dispatch, Driver, GlassJob, GlassSlot, Policy, Rental
from .records import Dollars, create, insured_vehicle, rows


@tool
def get_service_history(ctx: Context, policy_id: str) -> dict[str, Any]:
    """A policy's claims and roadside dispatches."""
    ctx.get(Policy, policy_id)
    return {
        "claims": rows(ctx, Claim, policy_id=policy_id),
        "dispatches": rows(ctx, Dispatch, policy_id=policy_id),
    }


@tool
def open_claim(
    ctx: Context,
    vehicle_id: str,
    driver_id: Annotated[str | None, Field(description="Who was driving; null if it was parked")],
    loss_date: date,
    coverage: Literal["collision", "comprehensive"],
    priority: Literal["normal", "urgent"],
    description: str,
) -> Claim:
    """Open a claim for damage to an insured vehicle, at that coverage's deductible."""
    vehicle = insured_vehicle(ctx, vehicle_id)
    deductible = getattr(vehicle, f"{coverage}_deductible")
    if deductible is None:
        raise ToolError(f"Vehicle {vehicle_id} has no {coverage} coverage.")
    if not vehicle.added_on <= loss_date <= ctx.today:
        raise ToolError(f"The loss date must be between {vehicle.added_on} and today.")
    if driver_id is not None and ctx.get(Driver, driver_id).policy_id != vehicle.policy_id:
        raise ToolError(f"Driver {driver_id} is not on policy {vehicle.policy_id}.")
    if rows(ctx, Claim, vehicle_id=vehicle_id, loss_date=loss_date):
        raise ToolError("This vehicle already has a claim for that date.")
    return create(
        ctx,
        Claim,
        "CL-",
        policy_id=vehicle.policy_id,
        vehicle_id=vehicle_id,
        driver_id=driver_id,
        loss_date=loss_date,
        coverage=coverage,
        deductible=deductible,
        priority=priority,
        status="open",
        description=description,
    )


@tool
def book_rental(
    ctx: Context, claim_id: str, starts_on: date, days: Annotated[int, Field(ge=1, le=30)]
) -> Rental:
    """Book a rental car on an open claim. The damaged vehicle must have rental coverage."""
    claim = ctx.get(Claim, claim_id)
    if claim.status != "open":
        raise ToolError(f"Claim {claim_id} is {claim.status}.")
    if not insured_vehicle(ctx, claim.vehicle_id).rental:
        raise ToolError(f"Vehicle {claim.vehicle_id} has no rental coverage.")
    if starts_on < ctx.today:
        raise ToolError("A rental cannot start in the past.")
    if rows(ctx, Rental, claim_id=claim_id):
        raise ToolError(f"Claim {claim_id} already has a rental.")
    return create(ctx, Rental, "RN-", claim_id=claim_id, starts_on=starts_on, days=days)


@tool
def list_glass_slots(
    ctx: Context, state: Annotated[str, Field(description="Two letters, such as OH")]
) -> list[GlassSlot]:
    """Free appointments for windshield work, at a shop or by mobile van."""
    taken = {job.slot_id for job in rows(ctx, GlassJob)}
    return [slot for slot in rows(ctx, GlassSlot, state=state.upper()) if slot.id not in taken]


@tool
def book_glass_job(
    ctx: Context,
    vehicle_id: str,
    slot_id: str,
    work: Literal["repair", "replacement"],
    customer_pays: Dollars,
) -> GlassJob:
    """Book windshield work. The vehicle must have comprehensive coverage."""
    vehicle = insured_vehicle(ctx, vehicle_id)
    if vehicle.comprehensive_deductible is None:
        raise ToolError(f"Vehicle {vehicle_id} has no comprehensive coverage.")
    if ctx.get(GlassSlot, slot_id).day < ctx.today or rows(ctx, GlassJob, slot_id=slot_id):
        raise ToolError(f"Slot {slot_id} is no longer free.")
    return create(
        ctx,
        GlassJob,
        "GJ-",
        vehicle_id=vehicle_id,
        slot_id=slot_id,
        work=work,
        customer_pays=customer_pays,
    )


@tool
def dispatch_roadside(
    ctx: Context,
    vehicle_id: str,
    service: Literal["jump_start", "tire_change", "lockout", "tow", "flatbed_tow"],
    tow_miles: Annotated[int, Field(ge=0, le=500, description="The whole distance; 0 if no tow")],
    customer_pays: Dollars,
    location: str,
) -> Dispatch:
    """Send roadside help now. The vehicle must have roadside coverage."""
    vehicle = insured_vehicle(ctx, vehicle_id)
    if not vehicle.roadside:
        raise ToolError(f"Vehicle {vehicle_id} has no roadside coverage.")
    if service.endswith("tow") != (tow_miles > 0):
        raise ToolError("Give tow_miles above 0 for a tow, and 0 for any other service.")
    if rows(ctx, Dispatch, vehicle_id=vehicle_id, status="on_the_way"):
        raise ToolError("Help is already on the way to this vehicle.")
    return create(
        ctx,
        Dispatch,
        "RS-",
        policy_id=vehicle.policy_id,
        vehicle_id=vehicle_id,
        service=service,
        tow_miles=tow_miles,
        customer_pays=customer_pays,
        location=location,
        requested_on=ctx.today,
        status="on_the_way",
    )
