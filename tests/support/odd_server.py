"""A stdio MCP server that answers with the bytes that it is told to. `@` is the request's id."""

import json
import sys
from pathlib import Path

ANSWERS = json.loads(Path("answers.json").read_text())

for request in map(json.loads, sys.stdin):
    if "id" not in request or "method" not in request:
        continue
    params = request.get("params") or {}
    if request["method"] == "initialize":
        about = {"serverInfo": {"name": "odd", "version": "1"}, "capabilities": {"tools": {}}}
        answer = {"result": {"protocolVersion": params["protocolVersion"], **about}}
    else:
        answer = ANSWERS[params.get("name") or params.get("cursor") or "tools/list"]
    if not isinstance(answer, str):
        answer = json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer})
    line = answer.replace("@", str(request["id"])).encode("latin-1")
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.flush()
