"""`budget_usd` on the server: no episode starts once the user and the judge have spent it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

from twentyfold.campaign.plan import Plan
from twentyfold.errors import BadInput
from twentyfold.messages import Chat, Message, Request, Tool
from twentyfold.serve.refusals import Refusal
from twentyfold.suite import Task
from twentyfold.trial.episode import User


class Budget:
    """The agent's tokens are left out: whoever runs it pays for them."""

    def __init__(self, plan: Plan) -> None:
        self._limit = plan.params.budget_usd if plan.user or plan.judge else None
        self._meter = None if self._limit is None else plan.rates.meter("")
        self._spent: Decimal | None = Decimal()
        for price in (plan.rates.user, plan.rates.judge) if self._meter else ():
            if price and price.rates is None:
                raise BadInput(
                    f"{price.place}: budget_usd cannot be kept without its rates. "
                    "Give it a `price`, or remove budget_usd."
                )

    def require(self) -> None:
        if self._spent is None:
            why = "cannot be kept, because a reply came without token usage"
        elif self._limit is not None and self._spent >= self._limit:
            why = "is spent"
        else:
            return
        raise Refusal(
            f"The server's budget_usd {why}. Change it in params.yaml, and start the server again.",
            "FACTORY_ERROR",
        )

    @contextmanager
    def counting(self, log: list[Request]) -> Iterator[None]:
        """Charge the requests that join `log` meanwhile."""
        seen = len(log)
        try:
            yield
        finally:
            if self._meter and self._spent is not None:
                usd = self._meter.paid([made for made in log[seen:] if made.role != "agent"])
                self._spent = None if usd is None else self._spent + usd


@dataclass(frozen=True)
class CountedUser:
    budget: Budget
    user: User

    async def answer(self, task: Task, messages: list[Message], log: list[Request]) -> str:
        with self.budget.counting(log):
            return await self.user.answer(task, messages, log)


@dataclass(frozen=True)
class CountedChat:
    budget: Budget
    chat: Chat

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], log: list[Request]
    ) -> Message:
        with self.budget.counting(log):
            return await self.chat.reply(messages, tools, log)
