"""Tools that only read."""

from datetime import date
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Booking, Card, Entry, Flight, Hotel, Member, Passenger, Seat, Stay, Ticket

Airport = Annotated[str, Field(pattern="^[A-Za-z]{3}$", description="A three-letter code.")]


def _where(ctx: Context, model: Any, *conditions: Any) -> list[Any]:
    return list(ctx.db.scalars(select(model).where(*conditions).order_by(model.id)))


@tool
def find_member(ctx: Context, email: str) -> dict[str, Any]:
    """Find a member by email, with their saved cards and their bookings."""
    member = ctx.db.scalar(select(Member).filter_by(email=email.strip().lower()))
    if member is None:
        raise ToolError(f"No member has the email {email}.")
    return {
        "member": member,
        "cards": _where(ctx, Card, Card.member_id == member.id),
        "bookings": _where(ctx, Booking, Booking.member_id == member.id),
    }


@tool
def get_booking(ctx: Context, booking_id: str) -> dict[str, Any]:
    """A booking's passengers, tickets, flights and hotel stays, and money moved since it was made.

    A ticket is one passenger on one flight. `booked_at` is in UTC.
    """
    booking = ctx.get(Booking, booking_id)
    passengers = _where(ctx, Passenger, Passenger.booking_id == booking_id)
    tickets = _where(ctx, Ticket, Ticket.passenger_id.in_([p.id for p in passengers]))
    stays = _where(ctx, Stay, Stay.booking_id == booking_id)
    return {
        "booking": booking,
        "passengers": passengers,
        "tickets": tickets,
        "flights": _where(ctx, Flight, Flight.id.in_([t.flight_id for t in tickets])),
        "stays": stays,
        "hotels": _where(ctx, Hotel, Hotel.id.in_([s.hotel_id for s in stays])),
        "ledger": _where(ctx, Entry, Entry.booking_id == booking_id),
    }


@tool
def search_flights(
    ctx: Context, origin: Airport, destination: Airport, day: date
) -> dict[str, Any]:
    """One day's flights on a route, with today's fare for one passenger and the seats left."""
    route = Flight.origin == origin.upper(), Flight.destination == destination.upper()
    return {"flights": _where(ctx, Flight, *route, Flight.day == day)}


@tool
def get_seat_map(ctx: Context, flight_id: str) -> dict[str, Any]:
    """The seats that we sell on a flight, with their fees, split into free and taken."""
    ctx.get(Flight, flight_id)
    taken = set(ctx.db.scalars(select(Ticket.seat).filter_by(flight_id=flight_id)))
    seats = _where(ctx, Seat, Seat.flight_id == flight_id)
    return {
        "free": [seat for seat in seats if seat.number not in taken],
        "taken": [seat for seat in seats if seat.number in taken],
    }


@tool
def search_hotels(
    ctx: Context, city: Annotated[str, Field(description="The name alone, such as Boston.")]
) -> dict[str, Any]:
    """A city's hotels, with the rate for one room and how many people it sleeps."""
    return {"hotels": _where(ctx, Hotel, Hotel.city == city.strip().title())}
