"""What the manual tells a user to type exists: commands, flags, params.yaml keys and links."""

import re
import shlex
from pathlib import Path

import pytest
import typer
import yaml

from tests.support.paths import ROOT
from twentyfold.campaign.setup.params import Params
from twentyfold.cli.app import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PROGRAM = typer.main.get_command(app)
SCHEMA = Params.model_json_schema()
FLAGS_OF_OTHER_PROGRAMS = {
    *("--batch-size", "--dump", "--previous-results-file", "--repeat"),  # tb infer
    "--force",  # dvc
    "--first",  # benchmarks/steps.py, which builds its flags from names
    "--jinja",  # llama.cpp
    *re.findall(r'"(--[\w-]+)"', "".join(map(Path.read_text, ROOT.glob("benchmarks/*.py")))),
}
NOT_PARAMS = {
    "user.goal",
    "user.facts",
    "user.says",
    "user.NAME",
}  # Keys of a task; a table of tau2-bench.
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def fenced(text, *languages):
    return [body for language, body in FENCE.findall(text) if language in languages]


def inline(text):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", FENCE.sub("", text))]


def flags_of(command):
    return {"--help"} | {name for p in command.params for name in (*p.opts, *p.secondary_opts)}


def all_flags(command=PROGRAM):
    return flags_of(command).union(*map(all_flags, getattr(command, "commands", {}).values()))


def unknown_in_command(line):
    """The first word of a `twentyfold` command line that the program does not know."""
    command = PROGRAM
    for word in shlex.split(line, comments=True):
        if word in ("|", "&&", "||", ">", ">>", ";"):
            break
        if word.startswith("--"):
            if word.partition("=")[0] not in flags_of(command):
                return word
        elif hasattr(command, "commands") and not (command := command.commands.get(word)):
            return word
    return None


def unknown_commands(text):
    scripts = "\n".join(fenced(text, "sh", "yaml")).replace("\\\n", " ")
    lines = re.findall(r"(?:^|run: |&& |bin/|=\S+ ) *twentyfold (.+)", scripts, re.MULTILINE)
    lines += re.findall(r"^\$ twentyfold (.+)", "\n".join(fenced(text, "console")), re.MULTILINE)
    lines += [code[len("twentyfold ") :] for code in inline(text) if code.startswith("twentyfold ")]
    lines += [
        code for code in inline(text) if " --" in code and code.split()[0] in PROGRAM.commands
    ]
    alone = {code.split()[0].partition("=")[0] for code in inline(text) if code.startswith("--")}
    return [
        *filter(None, map(unknown_in_command, lines)),
        *sorted(alone - all_flags() - FLAGS_OF_OTHER_PROGRAMS),
    ]


def forms(schema):
    """Every alternative that a schema allows."""
    if "$ref" in schema:
        return forms(SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]])
    either = schema.get("anyOf") or schema.get("oneOf")
    return [form for one in either for form in forms(one)] if either else [schema]


def unknown_keys(value, schemas, path=""):
    allowed = [form for schema in schemas for form in forms(schema)]
    if not isinstance(value, dict) or {} in allowed:
        return []
    found = []
    for key, inner in value.items():
        below = [
            form.get("properties", {}).get(key, form.get("additionalProperties", False))
            for form in allowed
        ]
        below = [{} if schema is True else schema for schema in below if schema is not False]
        found += unknown_keys(inner, below, f"{path}{key}.") if below else [f"{path}{key}"]
    return found


def unknown_params(text):
    """A block is params.yaml if most of its keys are; a dotted name, if its first part is."""
    found, top = [], SCHEMA["properties"].keys()
    for block in fenced(text, "yaml"):
        anchors = "".join(f"_{name}: &{name} {{}}\n" for name in undefined_anchors(block))
        data = yaml.load(anchors + block, yaml.CSafeLoader)
        data = {k: v for k, v in data.items() if str(k)[0] != "_"} if isinstance(data, dict) else {}
        if 2 * len(data.keys() & top) >= len(data):
            found += unknown_keys(data, [SCHEMA])
    for code in inline(text):
        dotted = re.fullmatch(r"(\w+)\.(\w+)(: .*)?", code)
        if dotted and dotted[1] in top and dotted[2] not in ("json", "py", "yaml", "md"):
            found += unknown_keys({dotted[1]: {dotted[2]: None}}, [SCHEMA])
    return [key for key in found if key not in NOT_PARAMS]


def undefined_anchors(block):
    return set(re.findall(r": \*(\w+)", block)) - set(re.findall(r"&(\w+)", block))


def broken_links(page):
    found = []
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", page.read_text())):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        if not path.exists() or (anchor and anchor not in anchors_of(path)):
            found.append(target)
    return found


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_commands_and_flags_exist(page):
    assert unknown_commands(page.read_text()) == []


@each_page
def test_params_keys_exist(page):
    assert unknown_params(page.read_text()) == []


@each_page
def test_a_whole_params_file_has_the_keys_that_are_required(page):
    for block in fenced(page.read_text(), "yaml"):
        keys = set(re.findall(r"^(\w+):", block, re.MULTILINE))
        if {"suite", "models"} <= keys:
            assert set(SCHEMA["required"]) <= keys


@each_page
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_mistakes_in_a_page_are_found(tmp_path):
    text = (
        "`twentyfold fly`, `--hurry`, `run --gate`, `suite.folder` and [a link](#nowhere).\n"
        "```sh\ntwentyfold prices audit --slow\n```\n"
        "```yaml\nmodels: {m: {retry: {tries: 1}}}\nbudget: 1\n```\n"
    )
    (tmp_path / "page.md").write_text(text)
    assert unknown_commands(text) == ["--slow", "fly", "--gate", "--hurry"]
    assert unknown_params(text) == ["models.m.retry.tries", "budget", "suite.folder"]
    assert broken_links(tmp_path / "page.md") == ["#nowhere"]


def test_the_readme_lists_every_page_and_running_lists_every_top_level_key():
    readme, running = (ROOT / "README.md").read_text(), (ROOT / "docs/running.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
    assert [key for key in SCHEMA["properties"] if f"`{key}" not in running] == []


def test_pages_that_messages_name_exist():
    sources = (path for floor in ROOT.glob("twentyfold/*") for path in floor.glob("**/*.py"))
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_map_names_files_that_exist():
    named = inline((ROOT / "docs/development.md").read_text())
    paths = [code for code in named if re.fullmatch(r"\w+/[\w/]+(\.py|/)", code)]
    assert len(paths) > 20 and [path for path in paths if not (ROOT / path).exists()] == []
