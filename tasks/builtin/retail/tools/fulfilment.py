"""Tools that change what is sent, where to and when."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import func, select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import (
    Address,
    CarrierRequest,
    Item,
    Order,
    Product,
    Replacement,
    Return,
    Subscription,
)

Quantity = Annotated[int, Field(ge=1, description="How many units.")]


def _order(ctx: Context, order_id: str, *statuses: str) -> Order:
    order = ctx.get(Order, order_id)
    if order.status not in statuses:
        raise ToolError(f"{order_id} is {order.status}; it must be {' or '.join(statuses)}.")
    return order


def _check_address(ctx: Context, order: Order, address_id: str) -> None:
    if ctx.get(Address, address_id).customer_id != order.customer_id:
        raise ToolError(f"{address_id} is not saved on the account that placed {order.id}.")


def _check_units(
    ctx: Context, item: Item, quantity: int, model: type[Return | Replacement]
) -> None:
    used = ctx.db.scalar(select(func.sum(model.quantity)).where(model.item_id == item.id)) or 0
    left = 0 if item.cancelled else item.quantity - used
    if quantity > left:
        raise ToolError(f"Only {left} unit(s) of {item.id} are left for this.")


@tool
def cancel_item(ctx: Context, item_id: str) -> dict[str, Any]:
    """Cancel one line of an order that is still processing. This refunds nothing.

    Cancelling the last line cancels the order.
    """
    item = ctx.get(Item, item_id)
    order = _order(ctx, item.order_id, "processing")
    if item.cancelled:
        raise ToolError(f"{item_id} is already cancelled.")
    item.cancelled = True
    if all(line.cancelled for line in ctx.db.scalars(select(Item).filter_by(order_id=order.id))):
        order.status = "cancelled"
    return {"item": item, "order": order}


@tool
def change_order_address(ctx: Context, order_id: str, address_id: str) -> dict[str, Any]:
    """Send an order that is still processing to another of the customer's saved addresses."""
    order = _order(ctx, order_id, "processing")
    _check_address(ctx, order, address_id)
    order.address_id = address_id
    return {"order": order}


@tool
def send_carrier_request(
    ctx: Context,
    order_id: str,
    kind: Literal["trace", "redirect", "loss_claim"],
    address_id: Annotated[str | None, Field(description="For a redirect only.")] = None,
) -> dict[str, Any]:
    """Ask the carrier to trace or redirect a shipped parcel, or to pay us for a lost one."""
    order = _order(ctx, order_id, "shipped")
    if (kind == "redirect") != (address_id is not None):
        raise ToolError("A redirect needs an address_id, and the other kinds take none.")
    if address_id is not None:
        _check_address(ctx, order, address_id)
    if ctx.db.scalar(select(CarrierRequest).filter_by(order_id=order_id, kind=kind)):
        raise ToolError(f"The carrier already has a {kind} request for {order_id}.")
    request = CarrierRequest(
        id=ctx.next_id(CarrierRequest, "CR-"), order_id=order_id, kind=kind, address_id=address_id
    )
    ctx.db.add(request)
    return {"request": request}


@tool
def create_return(
    ctx: Context,
    item_id: str,
    quantity: Quantity,
    reason: Literal["unwanted", "damaged"],
    fee: Annotated[
        Decimal, Field(ge=0, decimal_places=2, description="All fees for this return, in USD.")
    ],
) -> dict[str, Any]:
    """Email a return label. On arrival the warehouse refunds the price paid, less the fee."""
    item = ctx.get(Item, item_id)
    _order(ctx, item.order_id, "delivered")
    _check_units(ctx, item, quantity, Return)
    if fee > item.unit_price_paid * quantity:
        raise ToolError("The fee is more than was paid for these units.")
    made = Return(
        id=ctx.next_id(Return, "RT-"), item_id=item_id, quantity=quantity, reason=reason, fee=fee
    )
    ctx.db.add(made)
    return {"return": made}


@tool
def send_replacement(
    ctx: Context, item_id: str, quantity: Quantity, reason: Literal["lost", "damaged", "warranty"]
) -> dict[str, Any]:
    """Send the same product again, free, to the order's address. It must be in stock."""
    item = ctx.get(Item, item_id)
    _order(ctx, item.order_id, "shipped", "delivered")
    _check_units(ctx, item, quantity, Replacement)
    product = ctx.get(Product, item.sku)
    if product.stock < quantity:
        raise ToolError(f"Only {product.stock} of {product.sku} in stock.")
    product.stock -= quantity
    made = Replacement(
        id=ctx.next_id(Replacement, "RP-"), item_id=item_id, quantity=quantity, reason=reason
    )
    ctx.db.add(made)
    return {"replacement": made}


@tool
def update_subscription(
    ctx: Context,
    subscription_id: str,
    next_dispatch_on: date | None = None,
    every_weeks: Annotated[int | None, Field(ge=1, le=26)] = None,
    cancel: bool = False,
) -> dict[str, Any]:
    """Move an active subscription's next dispatch, change its interval, or cancel it."""
    subscription = ctx.get(Subscription, subscription_id)
    if subscription.status != "active":
        raise ToolError(f"{subscription_id} is {subscription.status}.")
    if next_dispatch_on is not None:
        if next_dispatch_on <= ctx.today:
            raise ToolError("The next dispatch must be after today.")
        subscription.next_dispatch_on = next_dispatch_on
    if every_weeks is not None:
        subscription.every_weeks = every_weeks
    if cancel:
        subscription.status = "cancelled"
    return {"subscription": subscription}
