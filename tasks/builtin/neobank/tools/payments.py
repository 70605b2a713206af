"""Tools for payees, standing orders, limits and closing accounts."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import or_, select

from twentyfold.toolkit import Context, ToolError, tool

from ..books import Amount, active_account, post
from ..models import Payee, RaisedLimit, StandingOrder


@tool
def block_payee(ctx: Context, payee_id: str) -> dict[str, Any]:
    """Stop new payments to a saved payee. Standing orders that exist keep running."""
    payee = ctx.get(Payee, payee_id)
    if payee.blocked:
        raise ToolError(f"{payee_id} is already blocked.")
    payee.blocked = True
    return {"payee": payee}


@tool
def create_standing_order(
    ctx: Context, account_id: str, payee_id: str, amount: Amount, first_on: date
) -> dict[str, Any]:
    """Pay a saved payee every month, starting on `first_on`."""
    account, payee = active_account(ctx, account_id), ctx.get(Payee, payee_id)
    if account.kind != "checking":
        raise ToolError("Standing orders are paid from checking accounts only.")
    if payee.customer_id != account.customer_id or payee.blocked:
        raise ToolError(f"{payee_id} is blocked or belongs to another customer.")
    if first_on <= ctx.today:
        raise ToolError("The first payment must be after today.")
    order = StandingOrder(
        id=ctx.next_id(StandingOrder, "SO-"),
        account_id=account_id,
        payee_id=payee_id,
        amount=amount,
        next_on=first_on,
        status="active",
    )
    ctx.db.add(order)
    return {"standing_order": order}


@tool
def cancel_standing_order(ctx: Context, standing_order_id: str) -> dict[str, Any]:
    """Stop all future payments of a standing order."""
    order = ctx.get(StandingOrder, standing_order_id)
    if order.status != "active":
        raise ToolError(f"{standing_order_id} is already {order.status}.")
    order.status = "cancelled"
    return {"standing_order": order}


@tool
def raise_transfer_limit(
    ctx: Context, account_id: str, daily_limit: Amount, first_day: date, last_day: date
) -> dict[str, Any]:
    """Set an account's daily transfer limit for some days. Replaces an earlier raise."""
    active_account(ctx, account_id)
    if not ctx.today <= first_day <= last_day:
        raise ToolError("The days must be in order and not in the past.")
    limit = RaisedLimit(
        account_id=account_id, daily_limit=daily_limit, first_day=first_day, last_day=last_day
    )
    return {"raised_limit": ctx.db.merge(limit)}


@tool
def close_savings_account(
    ctx: Context,
    account_id: str,
    pay_into: Annotated[str, Field(description="The id of another account of the customer.")],
    penalty: Annotated[Decimal, Field(ge=0, decimal_places=2, description="Kept by the bank.")],
) -> dict[str, Any]:
    """Close a savings or fixed-term account for good, and pay out its balance less the penalty."""
    account, target = active_account(ctx, account_id), active_account(ctx, pay_into)
    if account.kind == "checking":
        raise ToolError("A checking account can be closed only in the app.")
    if target is account or target.customer_id != account.customer_id:
        raise ToolError("Pay into a different account of the same customer.")
    linked = or_(StandingOrder.account_id == account_id, StandingOrder.to_account_id == account_id)
    running = select(StandingOrder).where(linked).filter_by(status="active")
    if order := ctx.db.scalar(running.order_by(StandingOrder.id)):
        raise ToolError(f"Standing order {order.id} still uses {account_id}.")
    if penalty:
        post(ctx, account, "fee", "Early closure penalty", -penalty)
    paid = account.balance
    post(ctx, account, "internal", target.id, -paid)
    post(ctx, target, "internal", account.id, paid)
    account.status = "closed"
    return {"paid_out": paid, "account": account, "paid_into": target}
