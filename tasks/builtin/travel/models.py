"""The records of Tern & Tide, an invented travel agency."""

from datetime import date, datetime
from decimal import Decimal

from sqlalchemy import JSON, ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map = {Decimal: Numeric(10, 2), list[str]: JSON}


class Member(Base):
    __tablename__ = "members"
    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str] = mapped_column(unique=True)
    tier: Mapped[str]


class Card(Base):
    __tablename__ = "cards"
    id: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[str] = mapped_column(ForeignKey("members.id"))
    brand: Mapped[str]
    last_four: Mapped[str]
    expires_on: Mapped[date]


class Booking(Base):
    __tablename__ = "bookings"
    id: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[str] = mapped_column(ForeignKey("members.id"))
    card_id: Mapped[str] = mapped_column(ForeignKey("cards.id"))
    booked_at: Mapped[datetime]
    fare_type: Mapped[str]
    total_paid: Mapped[Decimal]


class Passenger(Base):
    __tablename__ = "passengers"
    id: Mapped[str] = mapped_column(primary_key=True)
    booking_id: Mapped[str] = mapped_column(ForeignKey("bookings.id"))
    first_name: Mapped[str]
    last_name: Mapped[str]
    born_on: Mapped[date]
    assistance: Mapped[list[str]] = mapped_column(default=[])


class Flight(Base):
    __tablename__ = "flights"
    id: Mapped[str] = mapped_column(primary_key=True)
    origin: Mapped[str]
    destination: Mapped[str]
    day: Mapped[date]
    departs_local: Mapped[str]
    arrives_local: Mapped[str]
    fare: Mapped[Decimal]
    seats_left: Mapped[int]
    status: Mapped[str] = mapped_column(default="scheduled")
    minutes_late: Mapped[int] = mapped_column(default=0)
    disruption_cause: Mapped[str | None]


class Seat(Base):
    __tablename__ = "seats"
    id: Mapped[str] = mapped_column(primary_key=True)
    flight_id: Mapped[str] = mapped_column(ForeignKey("flights.id"))
    number: Mapped[str]
    position: Mapped[str]
    exit_row: Mapped[bool] = mapped_column(default=False)
    fee: Mapped[Decimal] = mapped_column(default=Decimal(0))


class Ticket(Base):
    """One passenger on one flight."""

    __tablename__ = "flight_tickets"
    id: Mapped[str] = mapped_column(primary_key=True)
    passenger_id: Mapped[str] = mapped_column(ForeignKey("passengers.id"))
    flight_id: Mapped[str] = mapped_column(ForeignKey("flights.id"))
    fare_paid: Mapped[Decimal]
    extras_paid: Mapped[Decimal] = mapped_column(default=Decimal(0))
    bags: Mapped[int] = mapped_column(default=0)
    seat: Mapped[str | None]
    status: Mapped[str] = mapped_column(default="confirmed")


class Hotel(Base):
    __tablename__ = "hotels"
    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    city: Mapped[str]
    nightly_rate: Mapped[Decimal]
    sleeps: Mapped[int]
    amenities: Mapped[list[str]]
    free_change_days: Mapped[int]
    sold_out: Mapped[bool] = mapped_column(default=False)


class Stay(Base):
    __tablename__ = "stays"
    id: Mapped[str] = mapped_column(primary_key=True)
    booking_id: Mapped[str] = mapped_column(ForeignKey("bookings.id"))
    hotel_id: Mapped[str] = mapped_column(ForeignKey("hotels.id"))
    check_in: Mapped[date]
    check_out: Mapped[date]
    nightly_rate: Mapped[Decimal]
    status: Mapped[str] = mapped_column(default="confirmed")


class Entry(Base):
    """Money that moved after the booking was paid for."""

    __tablename__ = "ledger"
    id: Mapped[str] = mapped_column(primary_key=True)
    booking_id: Mapped[str] = mapped_column(ForeignKey("bookings.id"))
    kind: Mapped[str]
    card_id: Mapped[str | None] = mapped_column(ForeignKey("cards.id"))
    amount: Mapped[Decimal]
    reason: Mapped[str]


class Case(Base):
    __tablename__ = "cases"
    booking_id: Mapped[str] = mapped_column(ForeignKey("bookings.id"), primary_key=True)
    outcome: Mapped[str]
    hand_to: Mapped[str | None]
    urgent: Mapped[bool] = mapped_column(default=False)
    summary: Mapped[str]
