"""Documents sent out, hand-offs to other teams, and the log of refusals."""

from typing import Annotated, Literal

from pydantic import Field

from twentyfold.toolkit import Context, tool

from ..models import Policy, Referral, Refusal, SentDocument
from .records import create, insured_vehicle


@tool
def send_document(
    ctx: Context,
    vehicle_id: str,
    kind: Literal["id_card", "lender_certificate"],
    recipient: Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+$", description="An email address")],
) -> SentDocument:
    """Email a document for one vehicle that is insured on an active policy."""
    insured_vehicle(ctx, vehicle_id)
    return create(
        ctx, SentDocument, "DC-", vehicle_id=vehicle_id, kind=kind, recipient=recipient.lower()
    )


@tool
def refer_to_team(
    ctx: Context,
    policy_id: str,
    team: Literal["underwriting", "coverage_review", "injury_claims"],
    priority: Literal["normal", "urgent"],
    note: str,
) -> Referral:
    """Hand a matter to a specialist team, which contacts the customer within two working days."""
    ctx.get(Policy, policy_id)
    return create(
        ctx, Referral, "HO-", policy_id=policy_id, team=team, priority=priority, note=note
    )


@tool
def record_refusal(
    ctx: Context,
    policy_id: str,
    code: Literal[
        "not_verified", "not_authorized", "storm_freeze", "lender_minimum", "limit_reached"
    ],
    note: str,
) -> Refusal:
    """Log that a request on this policy was refused."""
    ctx.get(Policy, policy_id)
    return create(ctx, Refusal, "NO-", policy_id=policy_id, code=code, note=note)
