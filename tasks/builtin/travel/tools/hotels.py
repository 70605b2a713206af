"""Tools that change hotel stays. None of them moves money."""

from datetime import date
from typing import Any

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Booking, Hotel, Stay


def _check_dates(ctx: Context, check_in: date, check_out: date) -> None:
    if check_in < ctx.today:
        raise ToolError("Check-in cannot be in the past.")
    if check_out <= check_in:
        raise ToolError("Check-out must be after check-in.")


def _confirmed(ctx: Context, stay_id: str) -> Stay:
    stay = ctx.get(Stay, stay_id)
    if stay.status != "confirmed":
        raise ToolError(f"{stay_id} is {stay.status}.")
    return stay


@tool
def book_stay(
    ctx: Context, booking_id: str, hotel_id: str, check_in: date, check_out: date
) -> dict[str, Any]:
    """Add one hotel room to a booking at the hotel's current rate. This charges nothing."""
    ctx.get(Booking, booking_id)
    hotel = ctx.get(Hotel, hotel_id)
    if hotel.sold_out:
        raise ToolError(f"{hotel.name} is sold out.")
    _check_dates(ctx, check_in, check_out)
    stay = Stay(
        id=ctx.next_id(Stay, "ST-"),
        booking_id=booking_id,
        hotel_id=hotel_id,
        check_in=check_in,
        check_out=check_out,
        nightly_rate=hotel.nightly_rate,
        status="confirmed",
    )
    ctx.db.add(stay)
    return {"stay": stay}


@tool
def change_stay_dates(
    ctx: Context, stay_id: str, check_in: date, check_out: date
) -> dict[str, Any]:
    """Set a stay's dates, keeping its rate. This charges and refunds nothing."""
    stay = _confirmed(ctx, stay_id)
    _check_dates(ctx, check_in, check_out)
    longer = check_in < stay.check_in or check_out > stay.check_out
    if longer and ctx.get(Hotel, stay.hotel_id).sold_out:
        raise ToolError("The hotel is sold out, so nights can only be dropped.")
    stay.check_in, stay.check_out = check_in, check_out
    return {"stay": stay}


@tool
def cancel_stay(ctx: Context, stay_id: str) -> dict[str, Any]:
    """Cancel a hotel stay, for good. This refunds nothing."""
    stay = _confirmed(ctx, stay_id)
    stay.status = "cancelled"
    return {"stay": stay}
