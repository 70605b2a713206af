"""Tools that record a contact and hand it on."""

from typing import Annotated, Any, Literal

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Customer, Order, Ticket

Outcome = Literal[
    "parcel_traced",
    "parcel_lost",
    "items_cancelled",
    "address_changed",
    "redirect_requested",
    "return_created",
    "damage_settled",
    "price_adjusted",
    "warranty_settled",
    "charge_refunded",
    "bank_dispute",
    "subscription_changed",
    "safety_report",
    "information_only",
    "declined_final_sale",
    "declined_too_late",
    "declined_not_covered",
]


@tool
def create_ticket(
    ctx: Context,
    customer_id: str,
    order_id: Annotated[str | None, Field(description="Null only when no order is concerned.")],
    summary: str,
) -> dict[str, Any]:
    """Open a support ticket. It starts as open, at normal priority, with the support team."""
    ctx.get(Customer, customer_id)
    if order_id is not None and ctx.get(Order, order_id).customer_id != customer_id:
        raise ToolError(f"{order_id} was not placed by {customer_id}.")
    ticket = Ticket(
        id=ctx.next_id(Ticket, "T-"), customer_id=customer_id, order_id=order_id, summary=summary
    )
    ctx.db.add(ticket)
    ctx.db.flush()
    return {"ticket": ticket}


@tool
def update_ticket(
    ctx: Context,
    ticket_id: str,
    status: Literal["open", "hold", "solved", "escalated"],
    outcome: Outcome | None = None,
    priority: Literal["normal", "high", "urgent"] | None = None,
    team: Literal["support", "billing", "product_safety"] | None = None,
    note: str | None = None,
) -> dict[str, Any]:
    """Set a ticket's status. Other fields keep their value when left out."""
    ticket = ctx.get(Ticket, ticket_id)
    ticket.status = status
    ticket.outcome = outcome or ticket.outcome
    ticket.priority = priority or ticket.priority
    ticket.team = team or ticket.team
    ticket.note = note or ticket.note
    if status != "open" and ticket.outcome is None:
        raise ToolError(f"A ticket needs an outcome to be {status}.")
    if status == "escalated" and ticket.team == "support":
        raise ToolError("Name the team that the ticket is escalated to.")
    return {"ticket": ticket}
