"""The tool that records a contact and hands it on."""

from typing import Annotated, Any, Literal

from pydantic import Field

from twentyfold.toolkit import Context, ToolError, tool

from ..models import Booking, Case

Outcome = Literal[
    "flight_changed",
    "cancelled",
    "rebooked",
    "compensated",
    "name_corrected",
    "bags_added",
    "assistance_arranged",
    "hotel_booked",
    "hotel_changed",
    "room_refused",
    "information_only",
    "declined_fare_rules",
    "declined_transfer",
    "declined_not_eligible",
]


@tool
def record_case(
    ctx: Context,
    booking_id: str,
    outcome: Outcome,
    summary: str,
    hand_to: Annotated[
        Literal["duty_desk", "hotel_relations", "airline_desk"] | None,
        Field(description="The team that takes over. Left out, the case is closed."),
    ] = None,
    urgent: bool = False,
) -> dict[str, Any]:
    """Record how this contact ended. A second call for a booking replaces the first."""
    ctx.get(Booking, booking_id)
    if urgent and hand_to is None:
        raise ToolError("Only a case that is handed to a team can be urgent.")
    case = Case(
        booking_id=booking_id, outcome=outcome, hand_to=hand_to, urgent=urgent, summary=summary
    )
    return {"case": ctx.db.merge(case)}
