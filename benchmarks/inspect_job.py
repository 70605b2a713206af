"""The small campaign as an Inspect AI task. It runs in Inspect's environment, not in ours.

The prompts, the tool schemas and the model requests are those of our own run. The tools are plain
functions with no database or MCP: each gives the real tool's recorded result, and keeps the rows
that it wrote in the sample's store.
"""

import asyncio
import json
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Target, accuracy, scorer
from inspect_ai.solver import Generate, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolParams
from inspect_ai.util import store

SAMPLES = {sample["id"]: sample for sample in json.loads(Path("samples.json").read_text())}


def as_tool(schema: dict[str, Any], steps: list[dict[str, Any]]) -> Tool:
    async def execute(**kwargs: Any) -> str:
        for step in steps:
            # The endpoint never asks the same query twice.
            if step["tool"] == schema["name"] and (
                "query" in kwargs or kwargs == step["arguments"]
            ):
                if step["writes"]:
                    store().set("written", store().get("written", []) + step["writes"])
                return step["result"]
        raise ToolError("No such record.")

    parameters = ToolParams.model_validate(schema["parameters"])
    for name, parameter in parameters.properties.items():
        parameter.description = parameter.description or name  # Inspect requires one.
    return ToolDef(execute, schema["name"], schema["description"], parameters).as_tool()


async def ask(role: str, system: str, text: str) -> str:
    messages = [ChatMessageSystem(content=system), ChatMessageUser(content=text)]
    return (await get_model(role=role).generate(messages)).completion


@solver
def converse():
    tools = {
        name: [as_tool(schema, sample["steps"]) for schema in sample["tools"]]
        for name, sample in SAMPLES.items()
    }

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.tools = tools[state.sample_id]
        while "<DONE>" not in (state := await generate(state)).output.completion:
            spoken = [m for m in state.messages if m.role in ("user", "assistant") and m.text]
            dialogue = "\n\n".join(f"{message.role}: {message.text}" for message in spoken)
            answer = await ask("user", SAMPLES[state.sample_id]["user_prompt"], dialogue)
            state.messages.append(ChatMessageUser(content=answer))
        return state

    return solve


@scorer(metrics=[accuracy()])
def final_state():
    @cache  # Our judge, too, is asked only once about the same words.
    def judged(prompt: str, case: str) -> asyncio.Future[str]:
        return asyncio.ensure_future(ask("judge", prompt, case))

    async def score(state: TaskState, target: Target) -> Score:
        sample = SAMPLES[state.sample_id]
        required = [row for step in sample["steps"] for row in step["writes"]]
        cases = [f"{state.output.completion}\n\n{rubric}" for rubric in sample["rubrics"]]
        answers = [await judged(sample["judge_prompt"], case) for case in cases]
        passed = state.store.get("written", []) == required and set(answers) <= {"Yes"}
        return Score(value=CORRECT if passed else INCORRECT)

    return score


@task
def support():
    dataset = [
        Sample(
            id=name,
            input=[
                *(ChatMessageSystem(content=text) for text in sample["system"]),
                ChatMessageUser(content=sample["opening"]),
            ],
        )
        for name, sample in SAMPLES.items()
    ]
    return Task(dataset=dataset, solver=converse(), scorer=final_state(), message_limit=100)
