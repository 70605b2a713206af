"""Somebody's own MCP server: JSON-RPC lines and SQL by hand, with nothing of ours or of the SDK."""

import json
import os
import sqlite3
import sys


def connect():
    url = os.environ["SHOP_DB"]
    if url.startswith("sqlite"):
        return sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
    import psycopg

    return psycopg.connect(url, autocommit=True)


def call(name, arguments):
    if name == "environment":
        return json.dumps({**os.environ, "pid": os.getpid(), "arguments": sys.argv[1:]})
    if name == "crash":
        sys.exit("out of cheese")
    database.execute(arguments["statement"].replace("$NOW", os.environ["TWENTYFOLD_NOW"]))
    return "done"


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "plain", "version": "1"}, "capabilities": {"tools": {}}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        names = ("sql", "environment", "crash")
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
    try:
        return {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


if __name__ == "__main__":
    database = connect()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
