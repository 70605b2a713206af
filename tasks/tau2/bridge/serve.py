"""An MCP server over standard input and output, for one of tau2-bench's environments.

That interpreter has no MCP library, and a server of tools needs only three methods. The agent's
tools are `agent.NAME`, the user's `user.NAME`, and Twentyfold's own `bridge.NAME`.
"""

import contextlib
import gc
import json
import sys
from collections.abc import Callable
from typing import Any

from tau2.agent.llm_agent import LLMAgent
from tau2.data_model.message import ToolCall
from tau2.data_model.tasks import Task

from . import checkpoints, environments, evaluation, isolation, touched

_REQUESTORS = {"agent": "assistant", "user": "user"}
_METHOD_NOT_FOUND, _INTERNAL_ERROR = -32601, -32603
_EVALUATORS_ENVIRONMENTS = 3


class _Bridge:
    def __init__(self) -> None:
        self._bases: dict[str, dict[str, Any]] = {}
        self._for_trials: dict[str, Any] = {}
        self._environment: Any = None

    def load(self, domain: str, task: Any, retrieval: str) -> Any:
        """In the process that the others are forked from. All deltas are from these records."""
        options = environments.options(domain, Task.model_validate(task), retrieval)
        environment = environments.fresh(domain, **options)
        for toolkit in filter(None, (environment.tools, environment.user_tools)):
            evaluation.tool_types(toolkit)
        self._bases[domain] = environments.records(environment, {})
        if not options:  # Or each task has an environment of its own.
            touched.watch(environment.tools.db)
            self._for_trials[domain] = environment
            environments.build_ahead(domain, _EVALUATORS_ENVIRONMENTS)
        return self._bases[domain]

    def start(self, domain: str, task: Any, retrieval: str) -> None:
        isolation.repeat_random_ids()
        self._base, self._task = self._bases[domain], Task.model_validate(task)
        options = environments.options(domain, self._task, retrieval)
        self._environment = self._for_trials.get(domain) or environments.fresh(domain, **options)
        environments.set_up(self._environment, self._task)
        self._state, self._may_have_changed = None, self._task.initial_state is not None

    def checkpoint(self) -> None:
        """`main` does the work of this and of `rewind`, before and after their answers."""

    rewind = checkpoint

    def prompt(self) -> str:
        policy = self._environment.get_policy()
        return str(LLMAgent(tools=[], domain_policy=policy, llm="").system_prompt)

    def state(self) -> Any:
        """Like the evaluator, this takes a tool at its word that it only reads."""
        if self._may_have_changed:
            records = environments.records(self._environment, self._base)
            self._state = environments.delta(self._base, records)
            self._may_have_changed = False
        return self._state

    def expected(self) -> Any:
        """The state after the reference calls, made as the evaluator makes them."""
        criteria = self._task.evaluation_criteria
        for action in (criteria and criteria.actions) or []:
            with contextlib.suppress(Exception):
                self._environment.make_tool_call(
                    action.name, requestor=action.requestor, **action.arguments
                )
        # The evaluator leaves this out, but a trial's records always are in step.
        self._environment.sync_tools()
        self._may_have_changed = True
        return self.state()

    def evaluate(self, domain: str, task: Any, retrieval: str, trial: Any, hashes: Any) -> Any:
        isolation.repeat_random_ids()
        task = Task.model_validate(task)
        options = environments.options(domain, task, retrieval)
        return [evaluation.evaluate(domain, task, options, trial, hashes), hashes]

    def judge(self, task: Any, **given: Any) -> Any:
        return evaluation.judged(Task.model_validate(task), **given)

    def list_tools(self, params: Any) -> Any:
        tools = environments.schemas(self._environment.get_tools()) if self._environment else []
        listed = [
            {
                "name": f"agent.{tool['name']}",
                "description": tool["description"],
                "inputSchema": tool["parameters"],
            }
            for tool in tools
        ]
        return {"tools": listed}

    def call_tool(self, params: Any) -> Any:
        party, _, name = params["name"].partition(".")
        arguments = params.get("arguments") or {}
        if party in _REQUESTORS:
            call = ToolCall(name=name, arguments=arguments, requestor=_REQUESTORS[party])
            touched.watching = self._environment._is_mutating_tool(name)
            self._may_have_changed |= touched.watching
            response = self._environment.get_response(call)
            self._environment.sync_tools()  # As the orchestrator does after an error too.
            text, failed = response.content, response.error
        else:
            try:
                text, failed = environments.as_json(getattr(self, name)(**arguments)), False
            except Exception as error:
                text, failed = f"{type(error).__name__}: {error}", True
        return {"content": [{"type": "text", "text": text}], "isError": failed}


def _initialize(params: Any) -> Any:
    return {
        "protocolVersion": params["protocolVersion"],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "tau2-bench", "version": "1"},
    }


_bridge = _Bridge()
_METHODS: dict[str, Callable[[Any], Any]] = {
    "initialize": _initialize,
    "ping": lambda params: {},
    "tools/list": _bridge.list_tools,
    "tools/call": _bridge.call_tool,
}


def _answer(request: Any) -> dict[str, Any]:
    if request["method"] not in _METHODS:
        return {"error": {"code": _METHOD_NOT_FOUND, "message": request["method"]}}
    try:
        return {"result": _METHODS[request["method"]](request.get("params"))}
    except Exception as error:
        return {"error": {"code": _INTERNAL_ERROR, "message": f"{type(error).__name__}: {error}"}}


def main() -> None:
    gc.disable()  # A session is short, and a collection would copy the pages that it shares.
    replies = sys.stdout
    with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(ConnectionError):
        for request in map(json.loads, sys.stdin):
            tool = (request.get("params") or {}).get("name")
            if tool == "bridge.checkpoint" and not checkpoints.go_on_in_a_fork():
                continue  # The fork has answered it.
            if "id" in request:
                reply = {"jsonrpc": "2.0", "id": request["id"]} | _answer(request)
                print(json.dumps(reply), file=replies, flush=True)
            if tool == "bridge.rewind":
                checkpoints.rewind()
