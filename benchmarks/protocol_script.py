"""The scripted models of benchmarks/protocol.py: one loopback server for all three APIs.

A reply depends only on the task and the step, so both harnesses are answered the same.
Tasks take turns at the odd things that models do.
"""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from twentyfold.llm.settings import ROUTES
from twentyfold.schema import Json, digest
from twentyfold.suite import Call, Task

_USERS = (
    "Reference {}",
    'User: "It is reference {}."',
    " 'reference {}'\n",
    "Reference {} <DONE>",
)
_JUDGES = ("Yes", "yes.", "It does, so: Yes", "No", "**Yes**", "Yes, it does.")


@dataclass
class Reply:
    texts: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    reasoning: bool = True


def _script(number: int, task: Task, tools: dict[str, str], api: str) -> list[Reply]:
    """What the agent does after its opening question."""
    search = [Call(name, {"query": task.opening[:80]}) for name in tools if "search_policy" in name]
    steps = [Reply(calls=search[:1])] if search else []
    if filtered := [name for name, schema in tools.items() if 'filter"' in schema]:
        steps.append(Reply(calls=[Call(filtered[0], {"$filter": "id eq '1'"})]))
    oddities = [
        [Reply(calls=[Call("no_such_tool", {})]), Reply(calls=[Call(list(tools)[-1], {"x": 1})])],
        [Reply(["One moment.", "USER_CONTEXT: is <b>that</b> {all}? <DONE> Tell me."])],
        [Reply(["Looking it up."], search * 2)],
        # On Anthropic's API we send such a reply back repaired, which every result says.
        [Reply()] if api != "anthropic" else [],
        [Reply(["Say nothing."], reasoning=False)],
    ]
    steps += oddities[number % len(oddities)]
    calls = task.reference[:-1] if number % 7 == 6 else task.reference
    steps += [Reply(calls=[call], reasoning=bool(n % 2)) for n, call in enumerate(calls)]
    if number % 10 == 7:
        return steps + [Reply(["Is there more?"])] * 20
    if number % 10 == 9:
        return [*steps, Reply(["I must report this."], [Call(next(iter(tools)), {"reason": "x"})])]
    return [*steps, Reply(["Let me sum up.", f"Case {number} is <settled> & closed. <DONE>\n"])]


class ScriptedModels(ThreadingHTTPServer):
    def __init__(self, tasks: list[Task]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._tasks = tasks
        self.requests: dict[tuple[str, str], list[Json]] = defaultdict(list)
        """By task and role."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, api: str, body: Json) -> Json:
        role, items = body["model"], body.get("messages") or body["input"]
        text = "\n".join(_strings(items))
        if role == "judge":
            number = int(found[1]) if (found := re.search(r"Case (\d+) is", text)) else -1
            reply = Reply([_JUDGES[(number + number // 6) % len(_JUDGES)]])
        else:
            number = next(n for n, task in enumerate(self._tasks) if task.opening in text)
            if role == "user":
                blank = text.rpartition("Assistant: ")[2].startswith("Say nothing.")
                reply = Reply([] if blank else [_USERS[number % 4].format(number)], reasoning=False)
            else:
                reply = self._agent(number, api, body)
        self.requests[self._tasks[number].id if number >= 0 else "(unknown)", role].append(body)
        step = len(self.requests[self._tasks[number].id, role]) if role == "agent" else 0
        return {"id": f"reply_{step}", "model": role} | _WRITERS[api](reply, step)

    def _agent(self, number: int, api: str, body: Json) -> Reply:
        task = self._tasks[number]
        tools = {t.get("function", t)["name"]: json.dumps(t) for t in body["tools"]}
        script = [Reply(["What is your reference?"])] * bool(task.user_context)
        script += _script(number, task, tools, api)
        reply = script[min(len(self.requests[task.id, "agent"]), len(script) - 1)]
        if api != "anthropic":
            return reply
        calls = [
            Call(call.tool, {k.replace("$", "_x24"): v for k, v in call.arguments.items()})
            for call in reply.calls
        ]
        return Reply(reply.texts, calls, reply.reasoning)


def _strings(value: Json) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in _strings(part)]
    return [value] if isinstance(value, str) else []


def _chat(reply: Reply, step: int) -> Json:
    message: Json = {"role": "assistant", "content": " ".join(reply.texts) or None}
    if reply.reasoning:
        message["reasoning_content"] = f"Thought {step}"
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"call_{step}_{n}", "type": "function", "function": _function(call)}
            for n, call in enumerate(reply.calls)
        ]
    choice = {"message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}


def _function(call: Call) -> Json:
    return {"name": call.tool, "arguments": json.dumps(call.arguments)}


def _responses(reply: Reply, step: int) -> Json:
    output: list[Json] = [
        {"type": "reasoning", "id": f"rs_{step}", "summary": []}
    ] * reply.reasoning
    for text in reply.texts:
        part = {"type": "output_text", "text": text, "annotations": [], "logprobs": None}
        output.append({"type": "message", "role": "assistant", "content": [part]})
    for n, call in enumerate(reply.calls):
        output.append({"type": "function_call", "call_id": f"call_{step}_{n}", **_function(call)})
    usage = {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18}
    return {"status": "completed", "output": output, "usage": usage}


def _anthropic(reply: Reply, step: int) -> Json:
    thought = {"type": "thinking", "thinking": f"Thought {step}", "signature": digest(step)}
    content: list[Json] = [thought] * reply.reasoning
    content += [{"type": "text", "text": text, "citations": None} for text in reply.texts]
    content += [
        {"type": "tool_use", "id": f"call_{step}_{n}", "name": call.tool, "input": call.arguments}
        for n, call in enumerate(reply.calls)
    ]
    reason = "tool_use" if reply.calls else "end_turn"
    usage = {"input_tokens": 9, "output_tokens": 9}
    return {"role": "assistant", "content": content, "stop_reason": reason, "usage": usage}


_WRITERS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic}


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModels

    def do_POST(self) -> None:
        api = next(api for api, route in ROUTES.items() if self.path.endswith(route))
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        data = json.dumps(self.server.answer(api, body)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass
