"""A generated native suite whose tasks take any number of steps."""

import json
from collections.abc import Mapping
from pathlib import Path

from twentyfold.schema import Json

_ACCOUNTS = 120
_SCHEMA = """
CREATE TABLE accounts (id TEXT PRIMARY KEY, status TEXT, credit INTEGER);
CREATE TABLE charges (id INTEGER PRIMARY KEY, account TEXT REFERENCES accounts (id), cents INTEGER);
"""
_TOOLS = '''
from twentyfold.toolkit import Context, tool


def _changed(ctx, account, **values):
    table = ctx.tables["accounts"]
    ctx.db.execute(table.update().where(table.c.id == account).values(**values))
    return get_account(ctx, account)


@tool
def get_account(ctx: Context, account: str):
    """An account, with its charges."""
    accounts, charges = ctx.tables["accounts"], ctx.tables["charges"]
    row = ctx.db.execute(accounts.select().where(accounts.c.id == account)).one()
    own = ctx.db.execute(charges.select().where(charges.c.account == account))
    return {**row._mapping, "charges": own}


@tool
def set_status(ctx: Context, account: str, status: str):
    """Set an account's status."""
    return _changed(ctx, account, status=status)


@tool
def add_credit(ctx: Context, account: str, cents: int):
    """Add to an account's credit."""
    return _changed(ctx, account, credit=ctx.tables["accounts"].c.credit + cents)


@tool
def charge(ctx: Context, account: str, cents: int):
    """Charge an account."""
    added = ctx.db.execute(ctx.tables["charges"].insert().values(account=account, cents=cents))
    return {"charge_id": added.inserted_primary_key[0]}
'''


def calls(task: int, steps: int, *, slips: bool = False) -> list[Json]:
    """In turn: a new row, a lookup, a write that its tool can undo, and one that it cannot.

    With `slips`, each charge has a wrong amount and each credit goes to a wrong account.
    """
    made = []
    for step in range(steps):
        account, cents = f"A{step:03}", 100 + task + step
        kinds = [
            ("charge", {"account": account, "cents": cents + 1000 if slips else cents}),
            ("get_account", {"account": account}),
            ("set_status", {"account": account, "status": f"held {task}"}),
            ("add_credit", {"account": f"A{step - 2:03}" if slips else account, "cents": cents}),
        ]
        tool, arguments = kinds[step % len(kinds)]
        made.append({"tool": tool, "arguments": arguments})
    return made


def write_suite(folder: Path, references: Mapping[str, list[Json]]) -> list[str]:
    """Returns the ids of its tasks."""
    rows = ", ".join(f"('A{number:03}', 'open', 0)" for number in range(_ACCOUNTS))
    files = {
        "domain.yaml": "clock: 2025-01-01T00:00:00Z\nschema: schema.sql\n",
        "schema.sql": f"{_SCHEMA}INSERT INTO accounts VALUES {rows};\n",
        "policy.md": "Do as the customer asks.\n",
        "tools.py": _TOOLS,
    }
    for name, reference in references.items():
        task = {"opening": f"Please settle {name}.", "user": {"goal": f"You want {name} settled."}}
        files[f"tasks/{name}.yaml"] = json.dumps(task | {"reference": reference})
    (folder / "bank/tasks").mkdir(parents=True)
    for name, text in files.items():
        (folder / "bank" / name).write_text(text)
    return [f"bank/{name}" for name in references]
