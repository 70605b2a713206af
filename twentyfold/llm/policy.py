"""The error policy: what follows from each kind of trouble."""

from dataclasses import dataclass

from twentyfold.errors import Trouble


@dataclass(frozen=True)
class Rule:
    retry: bool = False
    """The request is sent again; when retries run out, the rest of the rule applies."""
    graded: bool = False
    """The agent's own doing, so the state is graded. Otherwise the error is operational."""
    goes_on: bool = False
    """The conversation continues."""
    stops_model: bool = False
    """Every other trial would meet it too, so no more are started."""


POLICY: dict[Trouble, Rule] = {
    Trouble.EMPTY_REPLY: Rule(graded=True, goes_on=True),
    Trouble.MALFORMED_CALL: Rule(graded=True, goes_on=True),
    Trouble.CONTEXT_OVERFLOW: Rule(graded=True),
    Trouble.STEP_LIMIT: Rule(graded=True),
    Trouble.RATE_LIMIT: Rule(retry=True),
    Trouble.MODEL_OUTAGE: Rule(retry=True),
    Trouble.NO_ANSWER: Rule(retry=True),
    Trouble.REQUEST_REFUSED: Rule(),
    Trouble.WRONG_KEY: Rule(stops_model=True),
    Trouble.UNKNOWN_MODEL: Rule(stops_model=True),
    Trouble.EMPTY_WALLET: Rule(stops_model=True),
    Trouble.WRONG_SETTING: Rule(stops_model=True),
    Trouble.UNREACHABLE: Rule(retry=True, stops_model=True),
    Trouble.SEARCH_OUTAGE: Rule(),
    Trouble.TOOL_SERVER: Rule(),
    Trouble.AGENT_PROCESS: Rule(),
    Trouble.BROKEN_USER: Rule(),
    Trouble.BROKEN_JUDGE: Rule(),
    Trouble.BROKEN_CHECK: Rule(),
    Trouble.INTERRUPTED: Rule(),
    Trouble.INTERNAL: Rule(),
}
