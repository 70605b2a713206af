"""A small native suite on SQLite, whose tasks and rules each test writes for itself."""

import json

MODELS = """
from sqlalchemy import JSON, ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

class Base(DeclarativeBase):
    pass

class Account(Base):
    __tablename__ = "accounts"
    id: Mapped[str] = mapped_column(primary_key=True)
    balance = mapped_column(Numeric(8, 2), default=0)
    note: Mapped[str] = mapped_column(default="")
    cards = mapped_column(JSON, default=list)

class Ticket(Base):
    __tablename__ = "tickets"
    id: Mapped[int] = mapped_column(primary_key=True)
    team: Mapped[str]

class Comment(Base):
    __tablename__ = "comments"
    id: Mapped[int] = mapped_column(primary_key=True)
    ticket_id: Mapped[int] = mapped_column(ForeignKey("tickets.id"))
    text: Mapped[str]
"""

TOOLS = '''
import os
import uuid
from datetime import date
from decimal import Decimal
from typing import Literal

from twentyfold.toolkit import Context, tool
from .models import Account, Comment, Ticket

@tool
def look(ctx: Context, account: str) -> Account:
    """Read an account."""
    print("a stray line from a tool")
    return ctx.get(Account, account)

@tool
def set_balance(ctx: Context, account: str, amount: Decimal) -> str:
    """Set a balance."""
    ctx.get(Account, account).balance = amount
    return "set"

@tool
def set_cards(ctx: Context, account: str, cards: list[str]) -> str:
    """Set the cards."""
    ctx.get(Account, account).cards = cards
    return "set"

@tool
def annotate(ctx: Context, account: str, note: str) -> str:
    """Leave a note."""
    ctx.get(Account, account).note = note
    return "noted"

@tool
def hand_off(ctx: Context, team: Literal["billing", "fraud"]) -> Ticket:
    """Open a ticket for a person."""
    ctx.db.add(ticket := Ticket(team=team))
    return ticket

@tool
def comment(ctx: Context, ticket_id: int, text: str) -> str:
    """Comment on a ticket."""
    ctx.db.add(Comment(ticket_id=ctx.get(Ticket, ticket_id).id, text=text))
    return "added"

@tool
def is_due(ctx: Context, day: date, real_clock: bool = False) -> bool:
    """Whether a day has come."""
    return (date.today() if real_clock else ctx.today) >= day

@tool
def draw(ctx: Context, into: str | None = None) -> str:
    """Make up a code."""
    if into:
        ctx.get(Account, into).cards = [uuid.uuid4().hex]
        return "drawn"
    return uuid.uuid4().hex

@tool
def crash(ctx: Context) -> str:
    """End the process."""
    os._exit(7)
'''


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def write_suite(folder, tasks, tables=None, **domain):
    """`tasks` maps a name to its reference calls, or to a whole task file. Ids are ledger/NAME."""
    rules = {"accounts": {"ignore": ["note"], "unordered": ["cards"]}} | (tables or {})
    files = {
        "domain.yaml": json.dumps({"clock": "2020-03-10T15:00:00Z", "tables": rules, **domain}),
        "models.py": MODELS,
        "tools.py": TOOLS,
        "policy.md": "Help the customer.",
        "seed/accounts.yaml": "- {id: A, balance: 10}\n- {id: B, balance: 20}\n",
    }
    if "server" in domain:
        del files["tools.py"]
    for name, task in tasks.items():
        whole = task if isinstance(task, dict) else {"reference": task}
        files[f"tasks/{name}.yaml"] = json.dumps({"opening": "Hello."} | whole)
    for name, text in files.items():
        path = folder / "ledger" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder / "ledger"


class WithOwnTest:
    """A suite whose verdicts come from a test function, as a ThinkingBox suite's do."""

    def __init__(self, suite, test, tables=True):
        self._suite, self._test, self._tables = suite, test, tables

    def __getattr__(self, name):
        return getattr(self._suite, name)

    def checker(self, task):
        return self._test

    async def compare(self, task, start, final):
        return await self._suite.compare(task, start, final) if self._tables else None
