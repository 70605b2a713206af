"""The records of Pebblewick, an invented app-only bank."""

from datetime import date
from decimal import Decimal

from sqlalchemy import JSON, ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map = {Decimal: Numeric(12, 2), list[str]: JSON}


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str] = mapped_column(unique=True)
    born_on: Mapped[date]
    plan: Mapped[str]
    joined_on: Mapped[date]


class Account(Base):
    __tablename__ = "accounts"
    id: Mapped[str] = mapped_column(primary_key=True)
    customer_id: Mapped[str] = mapped_column(ForeignKey("customers.id"))
    kind: Mapped[str]
    nickname: Mapped[str]
    balance: Mapped[Decimal]
    status: Mapped[str] = mapped_column(default="active")
    restriction: Mapped[str | None]
    matures_on: Mapped[date | None]


class Card(Base):
    __tablename__ = "cards"
    id: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[str] = mapped_column(ForeignKey("accounts.id"))
    form: Mapped[str] = mapped_column(default="physical")
    last_four: Mapped[str | None]
    status: Mapped[str] = mapped_column(default="active")
    foreign_use: Mapped[bool] = mapped_column(default=True)
    atm_use: Mapped[bool] = mapped_column(default=True)
    online_use: Mapped[bool] = mapped_column(default=True)
    blocked_merchants: Mapped[list[str]] = mapped_column(default=[])
    delivery: Mapped[str | None]


class Transaction(Base):
    __tablename__ = "transactions"
    id: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[str] = mapped_column(ForeignKey("accounts.id"))
    card_id: Mapped[str | None] = mapped_column(ForeignKey("cards.id"))
    day: Mapped[date]
    kind: Mapped[str]
    counterparty: Mapped[str]
    amount: Mapped[Decimal]
    status: Mapped[str] = mapped_column(default="posted")
    detail: Mapped[str | None]


class Dispute(Base):
    __tablename__ = "disputes"
    transaction_id: Mapped[str] = mapped_column(ForeignKey("transactions.id"), primary_key=True)
    reason: Mapped[str]
    amount: Mapped[Decimal]
    provisional_credit: Mapped[bool]


class FeeRefund(Base):
    __tablename__ = "fee_refunds"
    transaction_id: Mapped[str] = mapped_column(ForeignKey("transactions.id"), primary_key=True)
    reason: Mapped[str]


class Payee(Base):
    __tablename__ = "payees"
    id: Mapped[str] = mapped_column(primary_key=True)
    customer_id: Mapped[str] = mapped_column(ForeignKey("customers.id"))
    name: Mapped[str]
    account_ending: Mapped[str]
    added_on: Mapped[date]
    blocked: Mapped[bool] = mapped_column(default=False)


class StandingOrder(Base):
    __tablename__ = "standing_orders"
    id: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[str] = mapped_column(ForeignKey("accounts.id"))
    payee_id: Mapped[str | None] = mapped_column(ForeignKey("payees.id"))
    to_account_id: Mapped[str | None] = mapped_column(ForeignKey("accounts.id"))
    amount: Mapped[Decimal]
    next_on: Mapped[date]
    status: Mapped[str] = mapped_column(default="active")


class RaisedLimit(Base):
    __tablename__ = "raised_limits"
    account_id: Mapped[str] = mapped_column(ForeignKey("accounts.id"), primary_key=True)
    daily_limit: Mapped[Decimal]
    first_day: Mapped[date]
    last_day: Mapped[date]


class TravelNotice(Base):
    __tablename__ = "travel_notices"
    card_id: Mapped[str] = mapped_column(ForeignKey("cards.id"), primary_key=True)
    countries: Mapped[list[str]]
    last_day: Mapped[date]


class Case(Base):
    __tablename__ = "cases"
    customer_id: Mapped[str] = mapped_column(ForeignKey("customers.id"), primary_key=True)
    outcome: Mapped[str]
    refer_to: Mapped[str | None]
    priority: Mapped[str]
    summary: Mapped[str]
