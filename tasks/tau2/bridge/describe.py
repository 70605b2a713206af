"""Read the tasks and the conversation's fixed parts through tau2-bench's registry."""

import contextlib
import importlib.metadata
import json
import platform
import sys
from typing import Any

from tau2 import config
from tau2.agent.llm_agent import LLMAgent
from tau2.data_model.tasks import Task
from tau2.orchestrator.orchestrator import DEFAULT_FIRST_AGENT_MESSAGE
from tau2.registry import registry
from tau2.user import user_simulator

from . import environments, evaluation

_JUDGED = {
    "id": "",
    "user_scenario": {"instructions": ""},
    "evaluation_criteria": {"nl_assertions": [""]},
}


def main() -> None:
    request = json.load(sys.stdin)
    with contextlib.redirect_stdout(sys.stderr):
        answer = _refusal(request) or _catalogue(request)
    print(json.dumps(answer))


def _refusal(request: dict[str, Any]) -> dict[str, str] | None:
    known = [name for name in registry.get_domains() if name in registry.get_task_sets()]
    for domain in request["domains"]:
        if domain not in known:
            return {"refusal": f"suite.domains: there is no {domain}. Use {', '.join(known)}."}
        loader = registry.get_task_splits_loader(domain)
        splits = list(loader()) if loader else ["base"]
        if request["tasks"] is None and request["split"] not in splits:
            problem = f"{domain} has no split {request['split']}. Use {', '.join(splits)}"
            return {"refusal": f"suite.split: {problem}."}
    return None


def _catalogue(request: dict[str, Any]) -> dict[str, Any]:
    packages = {d.name.lower(): d.version for d in importlib.metadata.distributions() if d.name}
    return {
        "greeting": DEFAULT_FIRST_AGENT_MESSAGE.content,
        "stops": [user_simulator.STOP, user_simulator.TRANSFER, user_simulator.OUT_OF_SCOPE],
        "max_steps": config.DEFAULT_MAX_STEPS,
        "max_errors": config.DEFAULT_MAX_ERRORS,
        "judge": config.DEFAULT_LLM_NL_ASSERTIONS,
        "judge_prompt": evaluation.judged(Task.model_validate(_JUDGED), [])["asked"][0],
        "agent_prompt": LLMAgent(tools=[], domain_policy="", llm="").system_prompt,
        "packages": dict(sorted((packages | {"python": platform.python_version()}).items())),
        "domains": {name: _domain(name, request) for name in request["domains"]},
    }


def _domain(domain: str, request: dict[str, Any]) -> dict[str, Any]:
    if request["tasks"] is None:
        tasks = registry.get_tasks_loader(domain)(task_split_name=request["split"])
    else:
        tasks = list(map(Task.model_validate, request["tasks"]))
    options = [environments.options(domain, task, request["retrieval"]) for task in tasks]
    environment = environments.fresh(domain, **(options[0] if options else {}))
    tools = environment.get_user_tools() if environment.user_tools else []
    names = [tool.name for tool in tools]
    described = []
    for task, given in zip(tasks, options, strict=True):
        wanted = names if task.user_tools is None else task.user_tools
        # The runner gives a user no tools at all when the task names one that does not exist.
        own = [t for t in tools if t.name in wanted] if set(wanted) <= set(names) else []
        scenario = str(task.user_scenario)
        user = user_simulator.UserSimulator(llm="", instructions=scenario, tools=own or None)
        shown = {k: sorted(v) if isinstance(v, set) else v for k, v in given.items() if k != "task"}
        described.append(
            {
                "source": task.model_dump(mode="json"),
                "scenario": scenario,
                "user_prompt": user.system_prompt,
                "user_tools": [tool.name for tool in own],
                "options": shown,
            }
        )
    return {"tasks": described, "user_tools": environments.schemas(tools)}
