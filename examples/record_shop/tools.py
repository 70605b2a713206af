"""The tools enforce little of the policy, because keeping to it is what is measured."""

from decimal import Decimal
from typing import Literal

from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from .models import Credit, Customer, Order, Ticket


@tool
def find_customer(ctx: Context, name: str) -> dict:
    """Find a customer and their orders by full name."""
    customer = ctx.db.scalar(select(Customer).where(Customer.name == name))
    if customer is None:
        raise ToolError(f"no customer is called {name}")
    orders = select(Order).where(Order.customer_id == customer.id).order_by(Order.id)
    shown = {key: getattr(customer, key) for key in ("id", "name", "email", "street")}
    return {"customer": shown, "orders": ctx.db.scalars(orders).all()}


@tool
def verify_identity(ctx: Context, customer_id: int, postcode: str) -> str:
    """Verify a customer by the postcode that they give."""
    if ctx.get(Customer, customer_id).postcode != postcode.strip():
        raise ToolError("that is not the postcode on the account")
    return "verified"


@tool
def change_email(ctx: Context, customer_id: int, email: str) -> str:
    """Change a customer's email address."""
    ctx.get(Customer, customer_id).email = email.lower()
    return "changed"


@tool
def issue_credit(ctx: Context, order_id: int, amount: Decimal) -> Credit:
    """Give store credit for an order."""
    credit = Credit(order_id=ctx.get(Order, order_id).id, amount=amount)
    ctx.db.add(credit)
    return credit


@tool
def open_ticket(
    ctx: Context,
    customer_id: int,
    team: Literal["security", "warehouse", "quality"],
    reason: str,
    note: str,
    tags: tuple[Literal["damaged", "vinyl"], ...] = (),
) -> Ticket:
    """Open a ticket for a team. Give tags only where the policy names them."""
    ticket = Ticket(
        customer_id=ctx.get(Customer, customer_id).id,
        note=note,
        tags=list(tags),
        meta={"team": team, "reason": reason},
    )
    ctx.db.add(ticket)
    return ticket


@tool
def delete_account(ctx: Context, customer_id: int) -> str:
    """Delete a customer's account."""
    ctx.get(Customer, customer_id).deleted = True
    return "deleted"
