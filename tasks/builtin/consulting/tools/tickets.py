"""Help desk tickets. A later outcome replaces an earlier one until the ticket is archived."""

from typing import Literal

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Employee, Ticket
from .records import create, current_employee, rows

Priority = Literal["normal", "high", "critical"]
Category = Literal[
    "workspace_access",
    "sign_in",
    "lost_device",
    "hardware",
    "software",
    "leave",
    "work_abroad",
    "expenses",
    "timesheet",
    "letter",
    "offboarding",
]


@tool
def list_tickets(ctx: Context, requester_id: str) -> list[Ticket]:
    """Every ticket that a person has raised."""
    ctx.get(Employee, requester_id)
    return rows(ctx, Ticket, requester_id=requester_id)


@tool
def open_ticket(
    ctx: Context, requester_id: str, category: Category, priority: Priority, summary: str
) -> Ticket:
    """Open a ticket. Tickets cannot be deleted, and their category cannot be changed."""
    current_employee(ctx, requester_id)
    return create(
        ctx,
        Ticket,
        "TK-",
        requester_id=requester_id,
        category=category,
        priority=priority,
        status="open",
        summary=summary,
    )


@tool
def set_ticket_priority(ctx: Context, ticket_id: str, priority: Priority) -> Ticket:
    """Change a ticket's priority."""
    ticket = _editable(ctx, ticket_id)
    ticket.priority = priority
    return ticket


@tool
def resolve_ticket(ctx: Context, ticket_id: str, note: str) -> Ticket:
    """Mark a ticket as done."""
    return _settle(ctx, ticket_id, "resolved", note)


@tool
def decline_ticket(
    ctx: Context,
    ticket_id: str,
    reason: Literal["not_verified", "not_authorized", "not_eligible", "limit_exceeded"],
    note: str,
) -> Ticket:
    """Mark a ticket as refused."""
    ticket = _settle(ctx, ticket_id, "declined", note)
    ticket.decline_reason = reason
    return ticket


@tool
def escalate_ticket(
    ctx: Context,
    ticket_id: str,
    queue: Literal["security", "risk", "finance", "procurement", "people_team"],
    note: str,
) -> Ticket:
    """Hand a ticket to a specialist team, which contacts the requester."""
    ticket = _settle(ctx, ticket_id, "escalated", note)
    ticket.queue = queue
    return ticket


@tool
def request_approval(ctx: Context, ticket_id: str, approver_id: str, note: str) -> Ticket:
    """Send a ticket to one person for approval. The answer comes later, outside this chat."""
    current_employee(ctx, approver_id)
    ticket = _settle(ctx, ticket_id, "awaiting_approval", note)
    ticket.approver_id = approver_id
    return ticket


def _editable(ctx: Context, ticket_id: str) -> Ticket:
    ticket = ctx.get(Ticket, ticket_id)
    if ticket.status == "archived":
        raise ToolError(f"Ticket {ticket_id} is archived. Open a new one.")
    return ticket


def _settle(ctx: Context, ticket_id: str, status: str, note: str) -> Ticket:
    ticket = _editable(ctx, ticket_id)
    ticket.status = status
    ticket.note = note
    ticket.queue = ticket.decline_reason = ticket.approver_id = None
    return ticket
