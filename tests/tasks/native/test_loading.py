import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.support.native import CLOCK, IDLE, TOOLS, library, load, loaded, refusal, write
from twentyfold.tasks import native

pytestmark = pytest.mark.anyio
DRILL = "tasks/renew_drill.yaml"


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


async def test_the_agent_gets_our_prompt_then_the_policy_and_nothing_private(tmp_path):
    async with loaded(library(tmp_path)) as suite:
        baseline = await suite.prepare(suite.tasks[0])
    assert "<DONE>" in baseline.system[0] and "Tuesday, 2026-03-10" in baseline.system[0]
    assert baseline.system[1].startswith("# Tool library support")
    assert [tool.name for tool in baseline.tools] == ["find_member", "renew_loan", "hand_off"]
    assert "ines@" not in baseline.model_dump_json(exclude={"state"})
    assert suite.tasks[0].facts[0].answer == "It's ines@example.com."


@pytest.mark.parametrize(
    ("setting", "clock"),
    [
        (None, datetime(2026, 3, 10, 15, tzinfo=UTC)),
        ("2030-01-01T01:00:00+01:00", datetime(2030, 1, 1, tzinfo=UTC)),
        ("wall", None),
    ],
)
def test_the_clock_of_params_overrides_the_domains(tmp_path, setting, clock):
    assert load(library(tmp_path), clock=setting).clock == clock


@pytest.mark.parametrize(
    ("file", "old", "new", "discarded"),
    [
        (DRILL, "another week?", "a week more?", [True, False]),
        (DRILL, "It's ines", "Try ines", [True, False]),
        ("tasks/third_renewal.yaml", "renewals: 2", "renewals: 3", [False, True]),
        ("policy.md", "twice", "once", [True, True]),
        ("tools.py", "days=7", "days=8", [True, True]),
        ("seed/members.csv", "Tom Okafor", "Tim Okafor", [True, True]),
        ("domain.yaml", "03-10", "03-11", [True, True]),
        (DRILL, "loan_id: L-1", "loan_id: L-2", [False, False]),
        (DRILL, "reply:", "rubrics: [Is it polite?]\nreply:", [False, False]),
        ("domain.yaml", "[summary]", "[summary, team]", [False, False]),
    ],
)
def test_an_edit_discards_only_the_trials_that_it_shaped(tmp_path, file, old, new, discarded):
    folder = library(tmp_path)
    before = load(folder)
    pinned = before.identity()
    replace(folder / file, old, new)
    after = load(folder)
    pairs = zip(before.tasks, after.tasks, strict=True)
    assert [one.fingerprint != other.fingerprint for one, other in pairs] == discarded
    assert after.identity() != pinned


def test_the_identity_is_the_same_elsewhere_narrowed_and_with_notes_beside_it(tmp_path):
    here = load(library(tmp_path / "a"))
    notes = {"README.md": "Notes.", "tasks/renew_drill.yaml~": "?", "seed/.DS_Store": "?"}
    there = load(library(tmp_path / "b", notes), tasks=["renew_drill"])
    assert (there.identity(), there.tasks[0]) == (here.identity(), here.tasks[0])
    assert there.identity().task_count == 2 and len(there.tasks) == 1


async def test_a_release_must_be_what_its_tag_holds(tmp_path):
    folder = library(tmp_path)
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in ("init", "add .", "commit -m one", "tag v1"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    assert len(load(folder, release="v1").identity().commit) == 40
    assert load(folder).identity().commit is None
    assert "suite.release" in await refusal(folder, release="v2")
    replace(folder / "policy.md", "twice", "once")
    assert "suite.release" in await refusal(folder, release="v1")


def test_only_the_selected_domains_are_imported_and_none_under_a_public_name(tmp_path):
    for name in ("one", "two"):
        native.scaffold(tmp_path / name, name)
    write(tmp_path, {"two/tools.py": "raise SystemExit"})
    path = list(sys.path)
    assert len(load(tmp_path, tasks=["one/*"]).tasks) == 2
    assert sys.path == path and not {"models", "tools", "one"} & set(sys.modules)


async def test_an_edited_tool_is_imported_afresh(tmp_path):
    folder = library(tmp_path)
    load(folder)
    replace(folder / "tools.py", "days=7", "days=9")
    async with loaded(folder) as suite, suite.open(suite.tasks[0]) as session:
        assert "2026-03-21" in (await session.call("renew_loan", {"loan_id": "L-1"})).text


async def test_tools_may_be_a_folder_of_modules(tmp_path):
    folder = library(tmp_path, {"tools/raw.py": TOOLS})
    shutil.move(folder / "tools.py", folder / "tools/loans.py")
    replace(folder / "tools/loans.py", "from .models", "from ..models")
    async with loaded(folder) as suite:
        assert len((await suite.prepare(suite.tasks[0])).tools) == 4


def test_what_looks_like_a_number_stays_as_it_was_typed(tmp_path):
    facts = "user: {facts: [{topic: true, answer: +4420}, {topic: no, answer: 1.10, cues: [7]}]}"
    task = load(library(tmp_path, {DRILL: IDLE + facts})).tasks[0]
    told = [(fact.topic, fact.answer, fact.cues) for fact in task.facts]
    assert told == [("true", "+4420", ()), ("no", "1.10", ("7",))]


def test_a_task_is_the_same_however_it_was_saved(tmp_path):
    folder = library(tmp_path)
    plain = load(folder).tasks
    text = (folder / DRILL).read_text().replace("è", "e\u0300").replace("\n", "\r\n")
    assert load(write(folder, {DRILL: text.encode("utf-8-sig")})).tasks == plain


def tool(signature, doc='"Doc."'):
    return {"tools.py": f"{TOOLS}@tool\n{signature}:\n    {doc}\n"}


def tables(text):
    return {"domain.yaml": f"{CLOCK}tables:\n  {text}"}


@pytest.mark.parametrize(
    ("files", "start", "words"),
    [
        ({DRILL: "opening: Hi\nrefrence: []"}, f"{DRILL}:2", "Did you mean `reference`?"),
        ({DRILL: "format: 2\n" + IDLE}, f"{DRILL}:1", "should be 1"),
        ({DRILL: ""}, f"{DRILL}:1", "opening: this key is required"),
        ({DRILL: "- a"}, f"{DRILL}:1", "expected `key: value`"),
        ({DRILL: IDLE + "intended: {idle: x}"}, f"{DRILL}:3", "idle_passes"),
        ({DRILL: IDLE + "rows:\n  loan: []"}, f"{DRILL}:4", "Did you mean `loans`?"),
        ({DRILL: "opening: " + "[" * 60 + "]" * 60}, f"{DRILL}:1", "nested deeper than 50"),
        ({"tasks/new.yaml.txt": IDLE}, "tasks/new.yaml.txt", "only .yaml and .yml"),
        ({"tasks/renew_drill.yml": IDLE}, "tasks/renew_drill.y", "has the same name"),
        ({"tasks": None}, "tasks", "no tasks"),
        ({"policy.md": None}, "policy.md", "No such file"),
        ({"domain.yaml": None}, "suite.path", "no domain.yaml"),
        ({"domain.yaml": "clock: soon"}, "domain.yaml:1", "write a time such as"),
        (tables("handofs: {}"), "domain.yaml:3", "Did you mean `handoffs`?"),
        (tables("handoffs: {ignore: [sumary]}"), "domain.yaml:3", "Did you mean `summary`?"),
        (tables("handoffs: {ignore: [id]}"), "domain.yaml:3", "generated_id"),
        (tables("handoffs: {references: {team: x}}"), "domain.yaml:3", "no table `x`"),
        ({"seed/member.csv": "id"}, "seed/member.csv", "Did you mean `members`?"),
        ({"models.py": "x = 1\ny = (\n"}, "models.py:2", "SyntaxError"),
        ({"models.py": "x = 1"}, "models.py", "one DeclarativeBase"),
        ({"tools.py": "\nfrom models import Loan"}, "tools.py:2", "from .models import"),
        ({"tools.py": "x = 1"}, "tools.py", "Mark functions with @tool"),
        (tool("def f(ctx: Context, a)"), "tools.py:11", "Write `a: str`"),
        (tool("def f(a: str)"), "tools.py:11", "ctx: Context"),
        (tool("async def f(ctx: Context)"), "tools.py:11", "plain `def`"),
        (tool("def f(ctx: Context)", "pass"), "tools.py:11", "docstring"),
    ],
)
async def test_a_mistake_gets_its_file_its_line_and_a_way_out(tmp_path, files, start, words):
    message = await refusal(library(tmp_path, files))
    assert message.startswith(start) and words in message, message
