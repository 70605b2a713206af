"""The tables. Every trial gets its own copy of them, filled from seed/ and the task's rows."""

from datetime import date
from decimal import Decimal

from sqlalchemy import ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    pass


class Member(Base):
    __tablename__ = "members"
    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str]


class Loan(Base):
    __tablename__ = "loans"
    id: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[str] = mapped_column(ForeignKey("members.id"))
    item: Mapped[str]
    due: Mapped[date]
    renewals: Mapped[int] = mapped_column(default=0)
    deposit: Mapped[Decimal] = mapped_column(Numeric(8, 2))


class Handoff(Base):
    __tablename__ = "handoffs"
    id: Mapped[int] = mapped_column(primary_key=True)
    loan_id: Mapped[str] = mapped_column(ForeignKey("loans.id"))
    team: Mapped[str]
    summary: Mapped[str]
