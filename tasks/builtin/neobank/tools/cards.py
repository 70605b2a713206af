"""Tools that change cards."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from ..books import active_account, post
from ..models import Card, Transaction, TravelNotice

Country = Annotated[str, Field(pattern="^[A-Z]{2}$", description="An ISO code such as FR.")]


def _active_card(ctx: Context, card_id: str) -> Card:
    card = ctx.get(Card, card_id)
    if card.status != "active":
        raise ToolError(f"{card_id} is {card.status}.")
    return card


@tool
def cancel_card(
    ctx: Context, card_id: str, reason: Literal["lost", "stolen", "damaged"]
) -> dict[str, Any]:
    """Cancel a card for good. The reason becomes its status."""
    card = _active_card(ctx, card_id)
    card.status = reason
    return {"card": card}


@tool
def order_card(
    ctx: Context,
    account_id: str,
    delivery: Literal["standard", "express"],
    fee: Annotated[
        Decimal, Field(ge=0, decimal_places=2, description="All fees, taken from the account.")
    ],
) -> dict[str, Any]:
    """Post a new physical card to the address on file. A checking account can have only one."""
    account = active_account(ctx, account_id)
    if account.kind != "checking":
        raise ToolError("Only checking accounts have cards.")
    physical = select(Card).filter_by(account_id=account_id, form="physical")
    if held := ctx.db.scalar(physical.where(Card.status.in_(["active", "ordered"]))):
        raise ToolError(f"{account_id} already has a physical card, {held.id}.")
    card = Card(
        id=ctx.next_id(Card, "CD-"), account_id=account_id, status="ordered", delivery=delivery
    )
    ctx.db.add(card)
    if fee:
        post(ctx, account, "fee", "Card replacement fee", -fee)
    ctx.db.flush()
    return {"card": card, "balance": account.balance}


@tool
def set_card_control(
    ctx: Context,
    card_id: str,
    control: Literal["foreign_use", "atm_use", "online_use"],
    allowed: bool,
) -> dict[str, Any]:
    """Allow or stop one kind of use of an active card."""
    card = _active_card(ctx, card_id)
    setattr(card, control, allowed)
    return {"card": card}


@tool
def set_travel_notice(
    ctx: Context,
    card_id: str,
    countries: Annotated[list[Country], Field(min_length=1)],
    last_day: date,
) -> dict[str, Any]:
    """Tell fraud screening where a card will be used from today on. Replaces an earlier notice."""
    _active_card(ctx, card_id)
    if last_day < ctx.today:
        raise ToolError("The last day is in the past.")
    notice = TravelNotice(card_id=card_id, countries=sorted(set(countries)), last_day=last_day)
    return {"travel_notice": ctx.db.merge(notice)}


@tool
def block_merchant(
    ctx: Context,
    card_id: str,
    merchant: Annotated[str, Field(description="The counterparty exactly as on the statement.")],
) -> dict[str, Any]:
    """Decline all future charges from a merchant that has charged this card."""
    card = _active_card(ctx, card_id)
    if not ctx.db.scalar(select(Transaction).filter_by(card_id=card_id, counterparty=merchant)):
        raise ToolError(f"{merchant} has never charged {card_id}.")
    if merchant in card.blocked_merchants:
        raise ToolError(f"{merchant} is already blocked.")
    card.blocked_merchants = [*card.blocked_merchants, merchant]
    return {"card": card}
