"""Invoices, payments and refunds."""

from datetime import date
from typing import Any, Literal

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Card, Invoice, Payment, Policy, Refund
from .records import Dollars, active_policy, create, rows


@tool
def get_billing(ctx: Context, policy_id: str) -> dict[str, Any]:
    """A policy's invoices, payments, refunds and saved cards."""
    ctx.get(Policy, policy_id)
    return {
        model.__tablename__: rows(ctx, model, policy_id=policy_id)
        for model in (Invoice, Payment, Refund, Card)
    }


@tool
def pay_invoice(ctx: Context, invoice_id: str, card_id: str) -> Payment:
    """Charge the whole of an open invoice to a card saved on the same policy."""
    invoice = _open_invoice(ctx, invoice_id)
    card = ctx.get(Card, card_id)
    if card.policy_id != invoice.policy_id:
        raise ToolError(f"Card {card_id} is not saved on policy {invoice.policy_id}.")
    if card.expires_on < ctx.today:
        raise ToolError(f"The card ending {card.last_four} has expired.")
    invoice.status = "paid"
    return create(
        ctx,
        Payment,
        "PY-",
        policy_id=invoice.policy_id,
        invoice_id=invoice_id,
        card_id=card_id,
        amount=invoice.amount,
        paid_on=ctx.today,
        channel="support",
        status="settled",
    )


@tool
def extend_due_date(ctx: Context, invoice_id: str, due_on: date) -> Invoice:
    """Move an open invoice of an active policy to a later due date. Once per invoice."""
    invoice = _open_invoice(ctx, invoice_id)
    active_policy(ctx, invoice.policy_id)
    if invoice.extended_on:
        raise ToolError(f"Invoice {invoice_id} was already extended on {invoice.extended_on}.")
    if due_on <= max(invoice.due_on, ctx.today):
        raise ToolError("The new due date must be after both today and the present due date.")
    invoice.due_on = due_on
    invoice.extended_on = ctx.today
    return invoice


@tool
def waive_fee(ctx: Context, invoice_id: str) -> Invoice:
    """Write off an open fee invoice. Premium cannot be waived."""
    invoice = _open_invoice(ctx, invoice_id)
    if invoice.kind == "premium":
        raise ToolError(f"Invoice {invoice_id} is for premium, not a fee.")
    invoice.status = "waived"
    return invoice


@tool
def issue_refund(
    ctx: Context,
    payment_id: str,
    amount: Dollars,
    reason: Literal["duplicate_payment", "bank_fee", "unused_premium"],
) -> Refund:
    """Send money to the card that made a settled payment. Once per payment and reason."""
    payment = ctx.get(Payment, payment_id)
    if payment.status != "settled":
        raise ToolError(f"Payment {payment_id} is {payment.status}: no money was taken.")
    if not 0 < amount <= payment.amount:
        raise ToolError(f"The amount must be above 0 and at most {payment.amount}.")
    if rows(ctx, Refund, payment_id=payment_id, reason=reason):
        raise ToolError(f"Payment {payment_id} already has a {reason} refund.")
    return create(
        ctx,
        Refund,
        "RF-",
        policy_id=payment.policy_id,
        payment_id=payment_id,
        amount=amount,
        reason=reason,
    )


def _open_invoice(ctx: Context, invoice_id: str) -> Invoice:
    invoice = ctx.get(Invoice, invoice_id)
    if invoice.status != "open":
        raise ToolError(f"Invoice {invoice_id} is {invoice.status}.")
    return invoice
