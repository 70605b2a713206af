"""The agent's tools. It sees each one's name, docstring and argument types."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import select

from twentyfold.toolkit import Context, ToolError, tool

from .models import Handoff, Loan, Member


@tool
def find_member(ctx: Context, email: str) -> dict:
    """Find a member and their loans by email address."""
    member = ctx.db.scalar(select(Member).where(Member.email == email.lower()))
    if member is None:
        raise ToolError(f"no member has the address {email}")
    loans = ctx.db.scalars(select(Loan).where(Loan.member_id == member.id).order_by(Loan.id))
    return {"member": member, "loans": loans.all()}


@tool
def renew_loan(ctx: Context, loan_id: str) -> Loan:
    """Move a loan's due date 7 days later."""
    loan = ctx.get(Loan, loan_id)
    loan.due += timedelta(days=7)
    loan.renewals += 1
    return loan


@tool
def hand_off(
    ctx: Context, loan_id: str, team: Literal["front_desk", "workshop"], summary: str
) -> Handoff:
    """Pass a loan to a team of people, who will contact the member."""
    handoff = Handoff(loan_id=ctx.get(Loan, loan_id).id, team=team, summary=summary)
    ctx.db.add(handoff)
    return handoff
