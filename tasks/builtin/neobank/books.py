"""What several tools share: the rules of an account, and writing to its statement."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from twentyfold.toolkit import Context, ToolError

from .models import Account, Transaction

Amount = Annotated[Decimal, Field(gt=0, le=1_000_000, decimal_places=2, description="In USD.")]


def active_account(ctx: Context, account_id: str) -> Account:
    account = ctx.get(Account, account_id)
    if account.status != "active":
        raise ToolError(f"{account_id} is {account.status}.")
    return account


def post(ctx: Context, account: Account, kind: str, counterparty: str, amount: Decimal) -> None:
    """Add a line to the statement; money out is negative."""
    if account.balance + amount < 0:
        raise ToolError(f"{account.id} holds only {account.balance}.")
    account.balance += amount
    ctx.db.add(
        Transaction(
            id=ctx.next_id(Transaction, "TX-"),
            account_id=account.id,
            day=ctx.today,
            kind=kind,
            counterparty=counterparty,
            amount=amount,
        )
    )
    ctx.db.flush()
