"""Tools that only read."""

from typing import Any

from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import (
    Address,
    CarrierRequest,
    Customer,
    Item,
    Order,
    Payment,
    Product,
    Refund,
    Replacement,
    Return,
    Shipment,
    StoreCredit,
    Subscription,
    Ticket,
)


def _rows(ctx: Context, column: Any, *values: str) -> list[Any]:
    model = column.class_
    return list(ctx.db.scalars(select(model).where(column.in_(values)).order_by(model.id)))


@tool
def find_customer(ctx: Context, email: str) -> dict[str, Any]:
    """Find an account by email, with its saved addresses, orders and subscriptions."""
    found = _rows(ctx, Customer.email, email.strip().lower())
    if not found:
        raise ToolError(f"No account has the email {email}.")
    customer = found[0]
    return {
        "customer": customer,
        "addresses": _rows(ctx, Address.customer_id, customer.id),
        "orders": _rows(ctx, Order.customer_id, customer.id),
        "subscriptions": _rows(ctx, Subscription.customer_id, customer.id),
    }


@tool
def get_order(ctx: Context, order_id: str) -> dict[str, Any]:
    """An order with its items, and any returns and replacements made for them."""
    order = ctx.get(Order, order_id)
    items = _rows(ctx, Item.order_id, order_id)
    ids = [item.id for item in items]
    return {
        "order": order,
        "items": items,
        "product_names": {item.sku: ctx.get(Product, item.sku).name for item in items},
        "returns": _rows(ctx, Return.item_id, *ids),
        "replacements": _rows(ctx, Replacement.item_id, *ids),
    }


@tool
def get_payments(ctx: Context, order_id: str) -> dict[str, Any]:
    """An order's payments, and the refunds and store credit already given for it."""
    ctx.get(Order, order_id)
    payments = _rows(ctx, Payment.order_id, order_id)
    return {
        "payments": payments,
        "refunds": _rows(ctx, Refund.payment_id, *(payment.id for payment in payments)),
        "store_credits": _rows(ctx, StoreCredit.order_id, order_id),
    }


@tool
def track_parcel(ctx: Context, order_id: str) -> dict[str, Any]:
    """The carrier's record of an order's parcel, and the requests we have sent about it."""
    ctx.get(Order, order_id)
    shipment = ctx.db.get(Shipment, order_id)
    if shipment is None:
        raise ToolError(f"The carrier has no parcel for {order_id}.")
    return {"shipment": shipment, "requests": _rows(ctx, CarrierRequest.order_id, order_id)}


@tool
def get_product(ctx: Context, sku: str) -> dict[str, Any]:
    """A product's category, current price, stock and warranty."""
    return {"product": ctx.get(Product, sku)}


@tool
def list_tickets(ctx: Context, customer_id: str) -> dict[str, Any]:
    """All of a customer's support tickets, solved ones included."""
    ctx.get(Customer, customer_id)
    return {"tickets": _rows(ctx, Ticket.customer_id, customer_id)}
