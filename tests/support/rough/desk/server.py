"""An MCP server whose tools have the kinds of name and schema that some API refuses.

It is written without the SDK, whose import would cost every trial a second.
"""

import json
import os
import re
import sqlite3
import sys
from contextlib import closing

TEXT = {"type": "string"}
SCHEMAS = {
    "tickets.find": {
        "type": "object",
        "properties": {
            "$filter": TEXT | {"examples": ["id eq 'T-1'"]},
            "$top": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None},
            "$select": {"type": "array"},
        },
        "required": ["$filter"],
    },
    "refund": {
        "type": "object",
        "properties": {
            "id": TEXT,
            "amount": {"anyOf": [{"type": "number"}, TEXT | {"pattern": r"^(?![.]*$)\d*\.?\d*$"}]},
        },
        "required": ["id", "amount"],
    },
}


def run(name, arguments):
    with closing(sqlite3.connect(os.environ["DATABASE_PATH"])) as db, db:
        if name == "refund":
            values = [float(arguments["amount"]), arguments["id"]]
            db.execute("UPDATE tickets SET refunded = ? WHERE id = ?", values)
            return "Refunded."
        wanted = re.fullmatch(r"id eq '(.+)'", arguments["$filter"])[1]
        return (
            f"Paid: {db.execute('SELECT paid FROM tickets WHERE id = ?', [wanted]).fetchone()[0]}"
        )


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "desk", "version": "1"}, "capabilities": {"tools": {}}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": s} for name, s in SCHEMAS.items()]}
    text = run(params["name"], params["arguments"])
    if params["name"] == "refund":  # Only here is the text, and the agent goes by it.
        return {
            "content": [{"type": "resource", "resource": {"uri": "desk:receipt", "text": text}}]
        }
    return {"content": [{"type": "text", "text": text}]}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
