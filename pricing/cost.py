"""The price stage: the cost of each trial by role, and a model's totals."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from twentyfold.costs import CostLine, UsageLine
from twentyfold.pricing.card import RateCard
from twentyfold.pricing.charges import known_sum
from twentyfold.pricing.rates import plain

NO_REQUESTS = "agent: cost unknown, no request of the agent's was recorded"


@dataclass(frozen=True)
class Totals:
    agent_usd: Decimal | None
    """The headline: the agent's tokens, in the attempts that count."""
    bill_usd: Decimal | None
    """Every role and every attempt."""
    notes: list[str]
    estimated: bool


def price_lines(card: RateCard, model_name: str, usage: Iterable[UsageLine]) -> Iterator[CostLine]:
    pricer = card.pricer(model_name)
    for line in usage:
        usd, notes = pricer.price(line.requests)
        scripted = any(r.estimated and r.role == "agent" for r in line.requests)
        yield CostLine(
            task=line.task,
            repeat=line.repeat,
            replaced=line.replaced,
            # The same amount must give the same bytes, however its rates were spelled.
            usd={role: None if x is None else Decimal(plain(x)) for role, x in usd.items()},
            estimated=scripted and usd["agent"] is not None,
            notes=notes,
        )


def totals(lines: Iterable[CostLine]) -> Totals:
    agent: list[Decimal | None] = []
    bill: list[Decimal | None] = []
    notes: set[str] = set()
    estimated = agent_seen = False
    attempts = 0
    for line in lines:
        attempts += not line.replaced
        if "agent" in line.usd:
            agent_seen = True
            if not line.replaced:
                agent.append(line.usd["agent"])
        bill += line.usd.values()
        prefix = "in a replaced attempt, " if line.replaced else ""
        notes.update(prefix + note for note in line.notes)
        estimated |= line.estimated
    notes -= {f"in a replaced attempt, {note}" for note in notes}
    if not agent:
        # An agent that runs elsewhere spends tokens that we never see.
        notes.add(NO_REQUESTS)
    elif attempts > len(agent):
        notes.add(f"agent: no request is recorded in {attempts - len(agent)} of {attempts} trials")
    return Totals(
        agent_usd=known_sum(agent) if agent else None,
        bill_usd=known_sum(bill) if agent_seen else None,
        notes=sorted(notes),
        estimated=estimated,
    )
