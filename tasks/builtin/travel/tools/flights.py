"""Tools that change tickets and passengers. None of them moves money."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints
from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Flight, Passenger, Seat, Ticket

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]
Service = Literal[
    "wheelchair_to_gate", "wheelchair_to_seat", "hearing_support", "vision_support", "service_dog"
]


def _unflown(ctx: Context, ticket_id: str) -> Ticket:
    ticket = ctx.get(Ticket, ticket_id)
    if ticket.status != "confirmed":
        raise ToolError(f"{ticket_id} is {ticket.status} and cannot be changed.")
    return ticket


def _release(ctx: Context, ticket: Ticket) -> None:
    flight = ctx.get(Flight, ticket.flight_id)
    if flight.status == "scheduled":
        flight.seats_left += 1
    ticket.seat = None


@tool
def change_flight(ctx: Context, ticket_id: str, flight_id: str) -> dict[str, Any]:
    """Move one ticket to another flight on its route. Bags move with it. This charges nothing."""
    ticket = _unflown(ctx, ticket_id)
    old, new = ctx.get(Flight, ticket.flight_id), ctx.get(Flight, flight_id)
    if new is old:
        raise ToolError(f"{ticket_id} is already on {flight_id}.")
    if (new.origin, new.destination) != (old.origin, old.destination):
        raise ToolError(f"{flight_id} does not fly {old.origin} to {old.destination}.")
    if new.status != "scheduled":
        raise ToolError(f"{flight_id} is {new.status}.")
    if new.seats_left < 1:
        raise ToolError(f"{flight_id} is full.")
    _release(ctx, ticket)
    new.seats_left -= 1
    ticket.flight_id = flight_id
    return {"ticket": ticket}


@tool
def cancel_ticket(ctx: Context, ticket_id: str) -> dict[str, Any]:
    """Cancel one passenger's ticket for one flight, for good. This refunds nothing."""
    ticket = _unflown(ctx, ticket_id)
    _release(ctx, ticket)
    ticket.status = "cancelled"
    return {"ticket": ticket}


@tool
def set_bags(
    ctx: Context,
    ticket_id: str,
    bags: Annotated[int, Field(ge=0, le=4, description="The new total, not the number added.")],
) -> dict[str, Any]:
    """Set how many checked bags a ticket has. This charges nothing."""
    ticket = _unflown(ctx, ticket_id)
    ticket.bags = bags
    return {"ticket": ticket}


@tool
def assign_seat(
    ctx: Context, ticket_id: str, seat: Annotated[str, Field(description="A number such as 9C.")]
) -> dict[str, Any]:
    """Give a ticket a free seat in place of the one it has. This charges nothing."""
    ticket, seat = _unflown(ctx, ticket_id), seat.strip().upper()
    if not ctx.db.scalar(select(Seat).filter_by(flight_id=ticket.flight_id, number=seat)):
        raise ToolError(f"We do not sell seat {seat} on {ticket.flight_id}.")
    if ctx.db.scalar(select(Ticket).filter_by(flight_id=ticket.flight_id, seat=seat)):
        raise ToolError(f"Seat {seat} is taken.")
    ticket.seat = seat
    return {"ticket": ticket}


@tool
def rename_passenger(
    ctx: Context, passenger_id: str, first_name: Name, last_name: Name
) -> dict[str, Any]:
    """Set the name on all of a passenger's tickets. Airlines store it in capitals."""
    passenger = ctx.get(Passenger, passenger_id)
    if not ctx.db.scalar(select(Ticket).filter_by(passenger_id=passenger_id, status="confirmed")):
        raise ToolError(f"{passenger_id} has no flights left.")
    passenger.first_name, passenger.last_name = first_name.upper(), last_name.upper()
    return {"passenger": passenger}


@tool
def set_assistance(ctx: Context, passenger_id: str, services: list[Service]) -> dict[str, Any]:
    """Replace the whole list of services that a passenger gets on every flight of the booking."""
    passenger = ctx.get(Passenger, passenger_id)
    if {"wheelchair_to_gate", "wheelchair_to_seat"} <= set(services):
        raise ToolError("The airline takes one wheelchair service for a passenger.")
    passenger.assistance = list(dict.fromkeys(services))
    return {"passenger": passenger}
