"""Reads, writes and preconditions that several tools share."""

from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import Field
from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError

from ..models import Base, Policy, Vehicle

Row = TypeVar("Row", bound=Base)
Dollars = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=2, description="US dollars")]


def rows(ctx: Context, model: type[Row], **equal: Any) -> list[Row]:
    return list(ctx.db.scalars(select(model).filter_by(**equal).order_by(model.id)))


def create(ctx: Context, model: type[Row], prefix: str, **values: Any) -> Row:
    row = model(id=ctx.next_id(model, prefix), **values)
    ctx.db.add(row)
    ctx.db.flush()
    return row


def active_policy(ctx: Context, policy_id: str) -> Policy:
    policy = ctx.get(Policy, policy_id)
    if policy.status != "active":
        raise ToolError(f"Policy {policy_id} is {policy.status}.")
    return policy


def insured_vehicle(ctx: Context, vehicle_id: str) -> Vehicle:
    vehicle = ctx.get(Vehicle, vehicle_id)
    active_policy(ctx, vehicle.policy_id)
    if vehicle.removed_on:
        raise ToolError(f"Vehicle {vehicle_id} left the policy on {vehicle.removed_on}.")
    return vehicle
