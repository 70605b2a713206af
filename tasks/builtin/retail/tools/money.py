"""Tools that give money back."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Order, Payment, Refund, StoreCredit

Amount = Annotated[Decimal, Field(gt=0, le=10_000, decimal_places=2, description="In USD.")]


@tool
def issue_refund(
    ctx: Context,
    payment_id: str,
    amount: Amount,
    reason: Literal["cancelled", "lost", "damaged", "price_drop", "duplicate_charge"],
) -> dict[str, Any]:
    """Refund a captured payment, wholly or in part. Refunds with one reason add up to one."""
    payment = ctx.get(Payment, payment_id)
    if payment.status != "captured":
        raise ToolError(f"{payment_id} is {payment.status}: no money was taken.")
    earlier = list(ctx.db.scalars(select(Refund).filter_by(payment_id=payment_id)))
    left = payment.amount - sum(refund.amount for refund in earlier)
    if amount > left:
        raise ToolError(f"Only {left} of {payment_id} is left to refund.")
    refund = next((refund for refund in earlier if refund.reason == reason), None)
    if refund is None:
        refund = Refund(id=ctx.next_id(Refund, "RF-"), payment_id=payment_id, reason=reason)
    refund.amount = (refund.amount or Decimal(0)) + amount
    ctx.db.add(refund)
    return {"refund": refund}


@tool
def issue_store_credit(
    ctx: Context, order_id: str, amount: Amount, reason: Literal["delay", "warranty", "goodwill"]
) -> dict[str, Any]:
    """Give store credit to the customer who placed an order, once for each order and reason."""
    ctx.get(Order, order_id)
    if ctx.db.scalar(select(StoreCredit).filter_by(order_id=order_id, reason=reason)):
        raise ToolError(f"{order_id} already has a {reason} credit.")
    credit = StoreCredit(
        id=ctx.next_id(StoreCredit, "SC-"), order_id=order_id, amount=amount, reason=reason
    )
    ctx.db.add(credit)
    return {"store_credit": credit}
