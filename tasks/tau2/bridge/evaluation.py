"""Have tau2-bench's evaluator grade a trajectory, without repeating what never changes."""

import json
from functools import partial
from types import SimpleNamespace
from typing import Any

from tau2.data_model.message import AssistantMessage, ToolMessage, UserMessage
from tau2.data_model.simulation import SimulationRun
from tau2.evaluator import evaluator, evaluator_nl_assertions
from tau2.registry import registry

from . import environments

_MESSAGES = {"assistant": AssistantMessage, "user": UserMessage, "tool": ToolMessage}
_NO_OBJECTION = '{"results": []}'
_types_by_toolkit: dict[type, Any] = {}
_get_tool_types = evaluator.get_tool_types


def tool_types(toolkit: Any) -> dict[str, Any]:
    """The evaluator asks for these in every trial, and they are read from every tool's schema."""
    if type(toolkit) not in _types_by_toolkit:
        _types_by_toolkit[type(toolkit)] = _get_tool_types(toolkit)
    return dict(_types_by_toolkit[type(toolkit)])


def evaluate(
    domain: str, task: Any, options: dict[str, Any], trial: dict[str, Any], hashes: dict[str, str]
) -> Any:
    """The reward if the judge objects to nothing. Call it once, in a process of its own.

    `hashes` holds the database's hash after the reference calls, and gains it if it is new.
    """
    actions = (task.evaluation_criteria and task.evaluation_criteria.actions) or []
    reference = [[action.name, action.requestor, action.arguments] for action in actions]

    def constructor(name: str, **given: Any) -> Any:
        return _remembering(environments.fresh(name, **given), reference, hashes)

    registry.get_env_constructor = lambda name: partial(constructor, name)
    evaluator.get_tool_types = tool_types
    _answer_the_judge(_NO_OBJECTION)
    simulation = SimulationRun(
        id="",
        task_id=task.id,
        start_time="",
        end_time="",
        duration=0,
        termination_reason=trial["termination_reason"],
        messages=_parsed(trial["messages"]),
    )
    return evaluator.evaluate_simulation(
        simulation=simulation,
        task=task,
        evaluation_type=evaluator.EvaluationType.ALL,
        solo_mode=False,
        domain=domain,
        env_kwargs=options,
        strict_replay=False,  # A fault, or a key that was redacted, changes what the agent read.
    ).model_dump(mode="json")


def judged(task: Any, messages: list[Any], reply: str = _NO_OBJECTION) -> dict[str, Any]:
    """The messages that the evaluator sends its judge, and what it makes of this reply."""
    asked = _answer_the_judge(reply)
    reward = evaluator_nl_assertions.NLAssertionsEvaluator.calculate_reward(
        task=task, full_trajectory=_parsed(messages)
    )
    return {"asked": asked, "reward": reward.model_dump(mode="json")}


def _answer_the_judge(reply: str) -> list[str]:
    asked: list[str] = []

    def generate(messages: list[Any], **settings: Any) -> Any:
        asked.extend(message.content for message in messages)
        return SimpleNamespace(content=reply)

    evaluator_nl_assertions.generate = generate
    return asked


def _parsed(messages: list[Any]) -> list[Any]:
    return [_MESSAGES[message["role"]](**message) for message in messages]


def _remembering(environment: Any, reference: list[Any], hashes: dict[str, str]) -> Any:
    """Hashing is most of an evaluation, and the same calls always lead to the same hash.

    Two are kept: after the reference, and after its writes alone, which is all that the evaluator
    executes of a trial.
    """
    made: list[Any] = []
    call, db_hash = environment.make_tool_call, environment.get_db_hash

    def make_tool_call(tool_name: str, requestor: str = "assistant", **arguments: Any) -> Any:
        made.append(_written([tool_name, requestor, arguments]))
        return call(tool_name, requestor=requestor, **arguments)

    def get_db_hash() -> str:
        writes = [step for step in reference if environment._is_mutating_tool(step[0])]
        for name, steps in (("reference", reference), ("writes", writes)):
            if made == list(map(_written, steps)):
                hashes[name] = hashes.get(name) or db_hash()
                return hashes[name]
        return str(db_hash())

    environment.make_tool_call, environment.get_db_hash = make_tool_call, get_db_hash
    return environment


def _written(step: list[Any]) -> str:
    """As text, in which 25 is not 25.0."""
    return json.dumps(step, sort_keys=True)
