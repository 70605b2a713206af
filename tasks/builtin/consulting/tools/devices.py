"""Laptops and phones. A device's id is its asset tag."""

from typing import Literal

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Device
from .records import current_employee, rows


@tool
def list_stock(ctx: Context) -> list[Device]:
    """Devices that nobody holds, in every office."""
    return rows(ctx, Device, employee_id=None)


@tool
def issue_device(ctx: Context, device_id: str, employee_id: str) -> Device:
    """Assign a device in stock to a person, who collects it from the office that holds it."""
    current_employee(ctx, employee_id)
    device = ctx.get(Device, device_id)
    if device.status != "in_stock":
        raise ToolError(f"Device {device_id} is {device.status}, not in stock.")
    device.status = "assigned"
    device.employee_id = employee_id
    device.issued_on = ctx.today
    return device


@tool
def secure_device(ctx: Context, device_id: str, action: Literal["lock", "wipe"]) -> Device:
    """Remotely lock or wipe a device that someone holds. A wipe cannot be undone."""
    device = _held(ctx, device_id)
    device.status = "locked" if action == "lock" else "wiped"
    return device


@tool
def request_device_return(ctx: Context, device_id: str) -> Device:
    """Ask the holder of a device to hand it back."""
    device = _held(ctx, device_id)
    device.status = "return_due"
    return device


def _held(ctx: Context, device_id: str) -> Device:
    device = ctx.get(Device, device_id)
    if device.employee_id is None:
        raise ToolError(f"Nobody holds device {device_id}.")
    if device.status == "wiped":
        raise ToolError(f"Device {device_id} has been wiped and written off.")
    return device
