"""Tools that read a customer's records, and the one that records a contact."""

from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import inspect, select

from twentyfold.toolkit import Context, ToolError, tool

from ..models import (
    Account,
    Card,
    Case,
    Customer,
    Dispute,
    FeeRefund,
    Payee,
    RaisedLimit,
    StandingOrder,
    Transaction,
    TravelNotice,
)

Outcome = Literal[
    "card_replaced",
    "card_settings_changed",
    "dispute_filed",
    "merchant_blocked",
    "fees_refunded",
    "limit_raised",
    "standing_order_changed",
    "account_closed",
    "scam_reported",
    "restriction_query",
    "information_only",
    "declined_not_eligible",
    "declined_not_holder",
    "declined_unverified",
]


def _having(ctx: Context, column: Any, values: list[str]) -> list[Any]:
    query = select(column.class_).where(column.in_(values))
    return list(ctx.db.scalars(query.order_by(*inspect(column.class_).primary_key)))


@tool
def find_customer(ctx: Context, email: str) -> dict[str, Any]:
    """Find a customer by email, with their accounts."""
    match _having(ctx, Customer.email, [email.strip().lower()]):
        case [customer]:
            accounts = _having(ctx, Account.customer_id, [customer.id])
            return {"customer": customer, "accounts": accounts}
    raise ToolError(f"No customer has the email {email}.")


@tool
def list_cards(ctx: Context, account_id: str) -> dict[str, Any]:
    """An account's cards, with their controls and travel notices."""
    cards = _having(ctx, Card.account_id, [ctx.get(Account, account_id).id])
    notices = _having(ctx, TravelNotice.card_id, [card.id for card in cards])
    return {"cards": cards, "travel_notices": notices}


@tool
def get_statement(ctx: Context, account_id: str) -> dict[str, Any]:
    """An account's transactions by date (money out is negative), disputes and refunded fees."""
    lines = _having(ctx, Transaction.account_id, [ctx.get(Account, account_id).id])
    ids = [line.id for line in lines]
    return {
        "transactions": sorted(lines, key=lambda line: line.day),
        "disputes": _having(ctx, Dispute.transaction_id, ids),
        "fee_refunds": _having(ctx, FeeRefund.transaction_id, ids),
    }


@tool
def list_payment_settings(ctx: Context, customer_id: str) -> dict[str, Any]:
    """A customer's saved payees, monthly standing orders and raised transfer limits."""
    ctx.get(Customer, customer_id)
    accounts = [account.id for account in _having(ctx, Account.customer_id, [customer_id])]
    return {
        "payees": _having(ctx, Payee.customer_id, [customer_id]),
        "standing_orders": _having(ctx, StandingOrder.account_id, accounts),
        "raised_limits": _having(ctx, RaisedLimit.account_id, accounts),
    }


@tool
def file_case(
    ctx: Context,
    customer_id: str,
    outcome: Outcome,
    summary: str,
    refer_to: Annotated[
        Literal["fraud", "compliance", "customer_care"] | None,
        Field(description="The team that takes over. Left out, the case is closed."),
    ] = None,
    priority: Literal["normal", "high", "urgent"] = "normal",
) -> dict[str, Any]:
    """File this contact's case. Filing again for the same customer replaces it."""
    ctx.get(Customer, customer_id)
    case = ctx.db.get(Case, customer_id) or Case(customer_id=customer_id)
    case.outcome, case.refer_to, case.priority, case.summary = outcome, refer_to, priority, summary
    ctx.db.add(case)
    return {"case": case}
