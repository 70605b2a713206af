"""The IT and HR records of Tessaly Quill, an invented consulting firm."""

from datetime import date
from decimal import Decimal

from sqlalchemy import ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map = {Decimal: Numeric(10, 2)}

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)


class Employee(Base):
    __tablename__ = "employees"

    name: Mapped[str]
    email: Mapped[str]
    grade: Mapped[str]
    office: Mapped[str]
    status: Mapped[str]
    manager_id: Mapped[str | None] = mapped_column(ForeignKey("employees.id"))
    away_until: Mapped[date | None]
    # No foreign key: a manager and their delegate often point at each other.
    delegate_id: Mapped[str | None]
    annual_leave_left: Mapped[int]


class Engagement(Base):
    __tablename__ = "engagements"

    name: Mapped[str]
    client: Mapped[str]
    conflict_group: Mapped[str | None]
    restricted: Mapped[bool]
    legal_hold: Mapped[bool]


class Staffing(Base):
    __tablename__ = "staffing"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    engagement_id: Mapped[str] = mapped_column(ForeignKey("engagements.id"))
    starts_on: Mapped[date]
    ends_on: Mapped[date]


class AccessGrant(Base):
    __tablename__ = "access_grants"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    engagement_id: Mapped[str] = mapped_column(ForeignKey("engagements.id"))
    level: Mapped[str]
    expires_on: Mapped[date | None]
    status: Mapped[str]


class AccountAction(Base):
    __tablename__ = "account_actions"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    action: Mapped[str]


class Device(Base):
    __tablename__ = "devices"

    kind: Mapped[str]
    office: Mapped[str]
    status: Mapped[str]
    employee_id: Mapped[str | None] = mapped_column(ForeignKey("employees.id"))
    issued_on: Mapped[date | None]


class Software(Base):
    __tablename__ = "software"

    name: Mapped[str]
    purpose: Mapped[str]
    seats: Mapped[int]


class Licence(Base):
    __tablename__ = "licences"

    software_id: Mapped[str] = mapped_column(ForeignKey("software.id"))
    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    last_used_on: Mapped[date | None]
    status: Mapped[str]


class Absence(Base):
    __tablename__ = "absences"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    kind: Mapped[str]
    first_day: Mapped[date]
    last_day: Mapped[date]
    working_days: Mapped[int]
    status: Mapped[str]


class Holiday(Base):
    __tablename__ = "holidays"

    office: Mapped[str]
    day: Mapped[date]


class Expense(Base):
    __tablename__ = "expenses"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    description: Mapped[str]
    spent_on: Mapped[date]
    claimed: Mapped[Decimal]
    approved: Mapped[Decimal | None]
    status: Mapped[str]


class TimeEntry(Base):
    __tablename__ = "time_entries"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    engagement_id: Mapped[str] = mapped_column(ForeignKey("engagements.id"))
    day: Mapped[date]
    hours: Mapped[int]
    invoiced: Mapped[bool]


class Letter(Base):
    __tablename__ = "letters"

    employee_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    kind: Mapped[str]
    recipient: Mapped[str]


class Ticket(Base):
    __tablename__ = "tickets"

    requester_id: Mapped[str] = mapped_column(ForeignKey("employees.id"))
    category: Mapped[str]
    priority: Mapped[str]
    status: Mapped[str]
    queue: Mapped[str | None]
    decline_reason: Mapped[str | None]
    approver_id: Mapped[str | None] = mapped_column(ForeignKey("employees.id"))
    summary: Mapped[str]
    note: Mapped[str | None]
