import asyncio
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from tests.support.native import TOOLS, library, loaded
from twentyfold.errors import TrialError

pytestmark = pytest.mark.anyio
MORE = '''
import threading
from typing import Annotated, Literal
from pydantic import BaseModel, Field
from .models import Loan, Member

class Line(BaseModel):
    units: int

@tool
def write_then(ctx: Context, ending: str):
    "Renew, and end badly."
    ctx.get(Loan, "L-1").renewals = 9
    ctx.db.commit()
    if ending == "refuse":
        raise ToolError("not today")
    if ending == "payload":
        return {"error": "not today"}
    if ending == "orphan":
        ctx.get(Loan, "L-2").member_id = "M-404"
    return {"crash": lambda: 1 / 0, "exit": exit, "object": object, "orphan": str}[ending]()

@tool
def echo(
    ctx: Context,
    day: date,
    amount: Annotated[Decimal, Field(gt=0, description="In euros.")],
    lines: list[Line],
    schema: Literal["a", "b"] = "a",
):
    """Echo.

    At length."""
    return [day + timedelta(1), amount * 2, lines, schema, ctx.now, ctx.today]

@tool
def join(ctx: Context, prefix: str):
    "Add two members."
    members = []
    for _ in range(2):
        members.append(Member(id=ctx.next_id(Member, prefix), name="", email=""))
        ctx.db.add(members[-1])
    return [member.id for member in members]

@tool
def hang(ctx: Context):
    "Never answer."
    threading.Event().wait()
'''
ECHO = {"day": "2026-01-31", "amount": "1.10", "lines": [{"units": 2}]}


@asynccontextmanager
async def desk(tmp_path, files=(), **settings):
    async with loaded(
        library(tmp_path, {"tools.py": TOOLS + MORE, **dict(files)}), **settings
    ) as s:
        yield s, s.tasks[0]


async def test_a_failed_call_changes_nothing_however_it_fails(tmp_path, on_either):
    endings = {
        "refuse": "Error: not today",
        "payload": '{"error": "not today"}',
        "crash": "Error: ZeroDivisionError",
        "exit": "Error: SystemExit",
        "object": "Error: TypeError: the tool returned",
        "orphan": "Error: IntegrityError",
    }
    async with desk(tmp_path, **on_either) as (suite, task), suite.open(task) as session:
        start = await session.state()
        for ending, words in endings.items():
            result = await session.call("write_then", {"ending": ending})
            assert result.is_error and result.text.startswith(words)
            assert await session.state() == start


async def test_arguments_arrive_typed_and_results_leave_as_json(tmp_path):
    other = datetime(2031, 5, 6, 7, tzinfo=UTC)
    async with desk(tmp_path) as (suite, task):
        for clock, now in [(None, "2026-03-10T15:00:00Z"), (other, "2031-05-06T07:00:00Z")]:
            async with suite.open(task, clock=clock) as session:
                echoed = json.loads((await session.call("echo", ECHO)).text)
            assert echoed == ["2026-02-01", 2.2, [{"units": 2}], "a", now, now[:10]]
        [echo] = [tool for tool in (await suite.prepare(task)).tools if tool.name == "echo"]
    assert echo.description == "Echo.\n\nAt length."
    assert echo.parameters["required"] == ["day", "amount", "lines"]
    assert echo.parameters["properties"]["amount"]["description"] == "In euros."


async def test_invalid_arguments_are_named_to_the_agent(tmp_path):
    wrong = {"day": "soon", "amount": "NaN", "lines": [{}], "schema": "c", "ctx": 1}
    async with desk(tmp_path) as (suite, task), suite.open(task) as session:
        for name, value in wrong.items():
            result = await session.call("echo", ECHO | {name: value})
            assert result.is_error and f"invalid arguments. {name}" in result.text


async def test_the_next_id_follows_the_highest_and_keeps_its_padding(tmp_path):
    rows = "id,name,email\nM-1,a,a\nM-2,a,a\nM-9,a,a\nM-old,a,a\nP-007,a,a\n"
    async with desk(tmp_path, {"seed/members.csv": rows}) as (suite, task), suite.open(task) as one:
        made = [json.loads((await one.call("join", {"prefix": p})).text) for p in ("M-", "P-", "Q")]
    assert made == [["M-10", "M-11"], ["P-008", "P-009"], ["Q1", "Q2"]]


async def test_no_trial_sees_the_rows_of_another(tmp_path, on_either):
    together = asyncio.Barrier(3)

    async def trial(prefix):
        async with suite.open(task) as session:
            await session.call("join", {"prefix": prefix})
            await together.wait()
            return [member["id"] for member in (await session.state())["members"]]

    async with desk(tmp_path, **on_either) as (suite, task):
        seen = await asyncio.gather(*map(trial, "XYZ"))
    assert seen == [["M-1", "M-2", f"{p}1", f"{p}2"] for p in "XYZ"]


async def test_a_tool_that_hangs_is_an_operational_error_and_holds_up_nobody(tmp_path):
    async with desk(tmp_path, tool_timeout=2) as (suite, task):
        with pytest.raises(TrialError, match="did not answer hang"):
            async with suite.open(task) as session:
                await session.call("hang", {})
        async with suite.open(task) as session:
            assert not (await session.call("echo", ECHO)).is_error


async def test_articles_are_searched_by_keyword_and_come_whole(tmp_path):
    texts = {
        "cancelling": "# Cancellation\n\nA loan can be ended early.",
        "cafe": "# Café\n\nA loan buys no coffee.",
        "damage": "# Damage\n\nA loan of a damaged item goes to the workshop.",
        "deposits": "# Deposits\n\nA loan needs one, which damage forfeits.",
    }
    files = {f"articles/{name}.md": text for name, text in texts.items()}

    async def search(query):
        found = json.loads((await session.call("search_policy", {"query": query})).text)["articles"]
        assert all(article["text"] == texts[article["name"]] for article in found)
        return [article["name"] for article in found]

    async with desk(tmp_path, files) as (suite, task), suite.open(task) as session:
        assert await search("Cancelled") == ["cancelling"]
        assert await search("CAFE") == ["cafe"]
        assert await search("damages") == ["damage", "deposits"]
        assert len(await search("loans")) == 3
        assert await search("zebra") == []
