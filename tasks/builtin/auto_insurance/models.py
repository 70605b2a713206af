"""The records of Harrowfield Auto, an invented car insurer."""

from datetime import date
from decimal import Decimal

from sqlalchemy import ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map = {Decimal: Numeric(10, 2)}

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)


class Policy(Base):
    __tablename__ = "policies"

    email: Mapped[str]
    state: Mapped[str]
    postal_code: Mapped[str]
    status: Mapped[str]
    term_start: Mapped[date]
    term_end: Mapped[date]
    term_premium: Mapped[Decimal]
    lapsed_on: Mapped[date | None]
    cancelled_from: Mapped[date | None]


class Driver(Base):
    __tablename__ = "drivers"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    name: Mapped[str]
    birth_date: Mapped[date]
    licence_number: Mapped[str]
    role: Mapped[str]
    rating: Mapped[str]


class Vehicle(Base):
    __tablename__ = "vehicles"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    vin: Mapped[str]
    model_year: Mapped[int]
    description: Mapped[str]
    electric: Mapped[bool]
    financed: Mapped[bool]
    collision_deductible: Mapped[int | None]
    comprehensive_deductible: Mapped[int | None]
    roadside: Mapped[bool]
    rental: Mapped[bool]
    added_on: Mapped[date]
    removed_on: Mapped[date | None]


class Card(Base):
    __tablename__ = "cards"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    last_four: Mapped[str]
    expires_on: Mapped[date]


class Invoice(Base):
    __tablename__ = "invoices"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    kind: Mapped[str]
    amount: Mapped[Decimal]
    due_on: Mapped[date]
    status: Mapped[str]
    extended_on: Mapped[date | None]


class Payment(Base):
    __tablename__ = "payments"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    invoice_id: Mapped[str] = mapped_column(ForeignKey("invoices.id"))
    card_id: Mapped[str] = mapped_column(ForeignKey("cards.id"))
    amount: Mapped[Decimal]
    paid_on: Mapped[date]
    channel: Mapped[str]
    status: Mapped[str]


class Refund(Base):
    __tablename__ = "refunds"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    payment_id: Mapped[str] = mapped_column(ForeignKey("payments.id"))
    amount: Mapped[Decimal]
    reason: Mapped[str]


class Claim(Base):
    __tablename__ = "claims"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    vehicle_id: Mapped[str] = mapped_column(ForeignKey("vehicles.id"))
    driver_id: Mapped[str | None] = mapped_column(ForeignKey("drivers.id"))
    loss_date: Mapped[date]
    coverage: Mapped[str]
    deductible: Mapped[int]
    priority: Mapped[str]
    status: Mapped[str]
    description: Mapped[str]


class Rental(Base):
    __tablename__ = "rentals"

    claim_id: Mapped[str] = mapped_column(ForeignKey("claims.id"))
    starts_on: Mapped[date]
    days: Mapped[int]


class GlassSlot(Base):
    __tablename__ = "glass_slots"

    state: Mapped[str]
    day: Mapped[date]
    period: Mapped[str]
    place: Mapped[str]


class GlassJob(Base):
    __tablename__ = "glass_jobs"

    vehicle_id: Mapped[str] = mapped_column(ForeignKey("vehicles.id"))
    slot_id: Mapped[str] = mapped_column(ForeignKey("glass_slots.id"))
    work: Mapped[str]
    customer_pays: Mapped[Decimal]


class Dispatch(Base):
    __tablename__ = "dispatches"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    vehicle_id: Mapped[str] = mapped_column(ForeignKey("vehicles.id"))
    service: Mapped[str]
    tow_miles: Mapped[int]
    customer_pays: Mapped[Decimal]
    location: Mapped[str]
    requested_on: Mapped[date]
    status: Mapped[str]


class AreaNotice(Base):
    __tablename__ = "area_notices"

    postal_code: Mapped[str]
    kind: Mapped[str]
    starts_on: Mapped[date]
    ends_on: Mapped[date]


class SentDocument(Base):
    __tablename__ = "sent_documents"

    vehicle_id: Mapped[str] = mapped_column(ForeignKey("vehicles.id"))
    kind: Mapped[str]
    recipient: Mapped[str]


class Referral(Base):
    __tablename__ = "referrals"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    team: Mapped[str]
    priority: Mapped[str]
    note: Mapped[str]


class Refusal(Base):
    __tablename__ = "refusals"

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    code: Mapped[str]
    note: Mapped[str]
