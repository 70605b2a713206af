"""Tools that try to get a customer's money back."""

from typing import Annotated, Any, Literal

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..books import Amount, active_account
from ..models import Dispute, FeeRefund, Transaction


def _posted_debit(ctx: Context, transaction_id: str, *kinds: str) -> Transaction:
    line = ctx.get(Transaction, transaction_id)
    if line.kind not in kinds or line.amount >= 0:
        raise ToolError(f"{transaction_id} is not money out of kind {' or '.join(kinds)}.")
    if line.status != "posted":
        raise ToolError(f"{transaction_id} is {line.status}, not posted.")
    return line


@tool
def file_dispute(
    ctx: Context,
    transaction_id: str,
    reason: Literal["unauthorised", "not_received", "cancelled_subscription", "atm_shortfall"],
    amount: Amount,
    provisional_credit: Annotated[
        bool, Field(description="Credit the amount now, while the dispute is examined.")
    ],
) -> dict[str, Any]:
    """Dispute all or part of a posted card purchase or ATM withdrawal. It cannot be amended."""
    line = _posted_debit(ctx, transaction_id, "purchase", "atm")
    if ctx.db.get(Dispute, transaction_id):
        raise ToolError(f"{transaction_id} is already disputed.")
    if amount > -line.amount:
        raise ToolError(f"{transaction_id} was for only {-line.amount}.")
    dispute = Dispute(
        transaction_id=transaction_id,
        reason=reason,
        amount=amount,
        provisional_credit=provisional_credit,
    )
    ctx.db.add(dispute)
    if provisional_credit:
        active_account(ctx, line.account_id).balance += amount
    return {"dispute": dispute}


@tool
def refund_fee(
    ctx: Context, transaction_id: str, reason: Literal["courtesy", "plan_benefit", "atm_fault"]
) -> dict[str, Any]:
    """Give one of our fees back in full."""
    line = _posted_debit(ctx, transaction_id, "fee")
    account = active_account(ctx, line.account_id)
    line.status = "refunded"
    account.balance -= line.amount
    ctx.db.add(FeeRefund(transaction_id=transaction_id, reason=reason))
    return {"refunded": -line.amount, "balance": account.balance}


@tool
def recall_transfer(ctx: Context, transaction_id: str) -> dict[str, Any]:
    """Ask the receiving bank to send back a posted transfer. It may refuse."""
    line = _posted_debit(ctx, transaction_id, "transfer")
    line.status = "recall_requested"
    return {"transaction": line}
