"""Tools that move money. Entries that differ only in amount add up to one."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Booking, Card, Entry

Amount = Annotated[Decimal, Field(gt=0, le=20_000, decimal_places=2, description="In USD.")]


def _post(ctx: Context, amount: Decimal, **fields: str | None) -> dict[str, Any]:
    entry = ctx.db.scalar(select(Entry).filter_by(**fields))
    if entry is None:
        entry = Entry(id=ctx.next_id(Entry, "L-"), amount=Decimal(0), **fields)
        ctx.db.add(entry)
    entry.amount += amount
    return {"entry": entry}


@tool
def charge_card(
    ctx: Context,
    booking_id: str,
    card_id: str,
    amount: Amount,
    reason: Literal["flight_change", "bags", "seat", "name_change", "hotel"],
) -> dict[str, Any]:
    """Charge one of the member's saved cards for something added to a booking."""
    card = ctx.get(Card, card_id)
    if card.member_id != ctx.get(Booking, booking_id).member_id:
        raise ToolError(f"{card_id} does not belong to the member who made {booking_id}.")
    if card.expires_on < ctx.today:
        raise ToolError(f"The card ending {card.last_four} has expired.")
    return _post(ctx, amount, booking_id=booking_id, kind="charge", card_id=card_id, reason=reason)


@tool
def refund_booking(
    ctx: Context,
    booking_id: str,
    amount: Amount,
    reason: Literal["cancellation", "bereavement", "disruption", "delay", "seat", "hotel"],
) -> dict[str, Any]:
    """Pay money back to the card that paid for the booking, up to what was paid."""
    booking = ctx.get(Booking, booking_id)
    signs = {"charge": 1, "refund": -1, "voucher": 0}
    entries = ctx.db.scalars(select(Entry).filter_by(booking_id=booking_id))
    left = booking.total_paid + sum(signs[entry.kind] * entry.amount for entry in entries)
    if amount > left:
        raise ToolError(f"Only {left} of {booking_id} is left to refund.")
    card_id = booking.card_id
    return _post(ctx, amount, booking_id=booking_id, kind="refund", card_id=card_id, reason=reason)


@tool
def issue_voucher(
    ctx: Context,
    booking_id: str,
    amount: Amount,
    reason: Literal["cancellation", "illness", "disruption", "delay", "goodwill"],
) -> dict[str, Any]:
    """Email a voucher to the member who made the booking."""
    ctx.get(Booking, booking_id)
    return _post(ctx, amount, booking_id=booking_id, kind="voucher", card_id=None, reason=reason)
