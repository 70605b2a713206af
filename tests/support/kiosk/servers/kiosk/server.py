"""A left-luggage kiosk. KIOSK_KEEPS says where its state lives: memory, file, thread or main."""

import copy
import hashlib
import json
import os
import tempfile
import threading
import time
import urllib.request
import uuid
from datetime import UTC, date, datetime
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from mcp.server import MCPServer

KEEPS = os.environ.get("KIOSK_KEEPS", "memory")
server = MCPServer("kiosk", log_level="ERROR")
held = {}
if KEEPS == "thread":
    threading.Thread(target=time.sleep, args=(3600,), daemon=True).start()


def load():
    return json.loads(held["file"].read_text()) if KEEPS == "file" else held["tables"]


def save(tables):
    if KEEPS == "file":
        held["file"].write_text(json.dumps(tables))
    held["tables"] = tables


def typesense(method, route, body):
    url = f"http://127.0.0.1:8108/{route}"
    request = urllib.request.Request(url, json.dumps(body).encode(), method=method)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


@server.tool(name="__reserved__init")
def init(config: dict) -> str:
    if "lockers" not in config["tables"]:
        return json.dumps({"status": "error", "message": "Unknown table"})
    held.update(config=config, collection=uuid.uuid4().hex)
    if KEEPS == "file":
        held["file"] = Path(tempfile.mkdtemp(dir=os.environ["KIOSK_FOLDER"]), "tables.json")
    save(copy.deepcopy(config["tables"]))
    if config.get("sources"):
        fields = [{"name": "text"}, {"name": "embedding", "embed": {"from": ["text"]}}]
        typesense("POST", "collections", {"name": held["collection"], "fields": fields})
        for name, text in config["sources"].items():
            article = {"id": uuid.uuid4().hex, "source": name, "text": text}
            typesense("POST", f"collections/{held['collection']}/documents", article)
    return "{}"


def change(tables, tool, locker, value):
    row = next((row for row in tables["lockers"] if row["id"] == locker), None)
    if row is None:
        return json.dumps({"error": f"no locker {locker}", "tool": tool})
    if tool == "set_status":
        row.update(status=value, remark=f"set to {value}")
    else:
        fee = {"id": len(tables["fees"]) + 1, "locker": locker, "amount": value, "remark": ""}
        tables["fees"].append(fee)
    return json.dumps(row)


def changed(*call):
    tables = load()
    answer = change(tables, *call)
    save(tables)
    return answer


@server.tool()
def set_status(locker: str, status: Literal["free", "taken", "blocked"]) -> str:
    """Set a locker's status."""
    return changed("set_status", locker, status)


@server.tool()
def charge(locker: str, amount: int) -> str:
    """Charge a fee."""
    return changed("charge", locker, amount)


@server.tool()
def look() -> str:
    """The lockers and the time."""
    times = [datetime.now(UTC).isoformat(), date.today().isoformat(), time.time()]
    return json.dumps({"lockers": load()["lockers"], "times": times})


@server.tool()
def search_policy(query: str) -> str:
    """The nearest article."""
    search = {"q": query, "query_by": "embedding,text", "group_by": "source"}
    try:
        found = typesense(
            "POST", f"multi_search?collection={held['collection']}", {"searches": [search]}
        )
    except OSError as error:
        return json.dumps({"error": str(error), "tool": "search_policy"})
    (best, *_) = found["results"][0]["grouped_hits"][0]["hits"]
    return json.dumps([best["document"]["source"], best["vector_distance"]])


@server.tool()
def misbehave(how: Literal["pid", "crash", "hang"]) -> str:
    """For tests of the sandbox."""
    if how == "crash":
        os._exit(1)
    time.sleep(3600 * (how == "hang"))
    return json.dumps([os.getpid(), held["collection"]])


@server.tool()
def back_office() -> str:
    """Not in any scenario."""
    return "secret"


def graded(tables):
    return {
        n: [{k: v for k, v in r.items() if k != "remark"} for r in t] for n, t in tables.items()
    }


def positional_diff(result, golden):
    for table in golden:
        for at, (ours, theirs) in enumerate(zip_longest(result[table], golden[table])):
            if ours is None or theirs is None:
                yield {"path": f"{table}[{at}]"}
            else:
                yield from ({"path": f"{table}[{at}].{k}"} for k in ours if ours[k] != theirs[k])


@server.tool(name="__reserved__geteffects")
def effects() -> str:
    config, golden = held["config"], copy.deepcopy(held["config"]["tables"])
    for step in config["golden_test_case"]["tool_interactions"]:
        if step["parameters"]:
            change(golden, step["tool"], *step["parameters"].values())
    states = {"initial": config["tables"], "result": load(), "golden": golden}
    answer = {"diff": list(positional_diff(graded(load()), graded(golden)))}
    for name, tables in states.items():
        answer[f"{name}_db_state"] = tables
        answer[f"{name}_db_hash"] = hashlib.sha256(json.dumps(graded(tables)).encode()).hexdigest()
    return json.dumps(answer)


if __name__ == "__main__":
    if KEEPS == "main":
        held.clear()
    server.run()
