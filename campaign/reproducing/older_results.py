"""Compare what an earlier Twentyfold stored with what this one derives from the same trials.

Records gain fields over time, and remarks get better words. Neither may keep an old result from
reproducing, and neither may hide a figure that was changed or left out.
"""

import json

from pydantic import BaseModel

from twentyfold.costs import CostLine
from twentyfold.metrics import Metrics, ModelMetrics, PassRates
from twentyfold.schema import Json
from twentyfold.verdict import Effect, ErrorLine, Judgement, RubricAnswer, Verdict

_RATES = (
    "tasks repeats trials passed errors not_run pass_at_1 pass_at_1_interval pass_at_1_graded "
    "pass_at_k observed_k_of_k pass_hat_k_unbiased pass_hat_k_plug_in retention signatures"
)
_IN_EVERY_RESULT: dict[type[BaseModel], str] = {
    PassRates: _RATES,
    ModelMetrics: f"{_RATES} labels complete cost_usd cost_per_success_usd bill_usd answered_by "
    "cost_per_dependable_task_usd trials_saved effects weak_graders domains",
    Metrics: "format campaign complete canonical frontier dependable_frontier "
    "mean_signature_shares models",
    Verdict: "format task domain repeat passed signature effects rubrics weak_graders end reason",
    Effect: "kind table key field expected actual",
    RubricAnswer: "question answer",
    ErrorLine: "format task domain repeat kind message",
    Judgement: "format task repeat key question replies answer requests",
    CostLine: "format task repeat replaced usd estimated",
}
"""The fields of the first release. Any other may be missing from a stored record."""

_REMARKS = {"not_canonical_because", "differs_from_published", "warnings", "cost_notes", "notes"}


def comparable(model: type[BaseModel], stored: bytes, derived: bytes) -> tuple[Json, Json]:
    """Both records as JSON, without remarks and the fields that the stored one predates."""
    was, now = json.loads(stored), json.loads(derived)
    if was and now:
        _trim(model.model_validate_json(derived), was, now)
    return was, now


def _trim(shape: object, was: Json, now: Json) -> None:
    if isinstance(shape, list) and isinstance(was, list):
        for parts in zip(shape, was, now, strict=False):
            _trim(*parts)
    elif isinstance(shape, dict) and isinstance(was, dict):
        for key in shape.keys() & was.keys():
            _trim(shape[key], was[key], now[key])
    elif isinstance(shape, BaseModel) and isinstance(was, dict):
        required = _IN_EVERY_RESULT.get(type(shape), "").split()
        for name in list(now):
            if name in _REMARKS or (name not in was and name not in required):
                was.pop(name, None)
                del now[name]
            elif name in was:
                _trim(getattr(shape, name), was[name], now[name])
