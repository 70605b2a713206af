"""One task file."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from twentyfold.records.messages import DONE
from twentyfold.sandbox.row_security import unrestricted
from twentyfold.schema import digest
from twentyfold.suite import Call, Fact, Task
from twentyfold.tasks.native import seeding
from twentyfold.tasks.native.domain import Domain
from twentyfold.tasks.native.format import TaskFile, UserEntry
from twentyfold.tasks.native.requirements import Requirements, RuleSource, keep_rule_text
from twentyfold.tasks.native.rows import way_out, yaml_rows
from twentyfold.tasks.native.written import children, composed, keep_text
from twentyfold.text.text_file import read_text
from twentyfold.text.yaml_file import load_yaml

AGENT_PROMPT = f"""\
You are serving a user in a live chat, on behalf of the organisation whose policy follows.
Your tools act on its real records. Look things up instead of guessing, ask the user for what only \
they can know, and change nothing beyond what the request and the policy call for.
A message without a tool call goes to the user, who may answer it.
When nothing is left to do, tell the user the outcome and end that message with {DONE}. \
The chat closes there, so never write it while you are waiting for an answer.
Today is {{day}}, and the time is {{time}} UTC."""


def agent_prompt(now: datetime) -> str:
    # Not %A, which follows the machine's locale.
    weekday = ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun")[now.weekday()]
    return AGENT_PROMPT.format(day=f"{weekday}day, {now.date()}", time=f"{now:%H:%M}")


class NativeTask:
    def __init__(self, task_id: str, path: Path, domain: Domain, backend: str) -> None:
        self.domain = domain
        self.clock = clock = domain.clock
        document = load_yaml(path)
        self.document = document = replace(document, data=composed(document.data))
        keep_text(document.data, document.root, "opening", "user", "reply")
        keep_rule_text(document)
        for index, node in children(children(document.root).get("history")).items():
            keep_text(document.data["history"][index], node, "user", "agent")
        self.file = file = document.validate(TaskFile)
        if file.draft:
            raise document.error(
                ["draft"],
                "this task is a draft, and its logged calls may be the mistake. Correct "
                "`reference` and `reply` to what a right agent does, then remove this line.",
            )
        shared = RuleSource(domain.outline.settings, domain.outline.document)
        self.requirements = Requirements(shared, RuleSource(file, document), domain.modules)
        tables = children(children(document.root).get("rows"))
        self._rows = {
            name: list(yaml_rows(path, rows, tables[name])) for name, rows in file.rows.items()
        }
        self._writes: list[seeding.SeedRow] | None = None
        user = file.user or UserEntry()
        spelled = {  # With their spelling, since 1.10 and 1.1 differ in a column of text.
            name: [{k: (c.value, c.text) for k, c in row.cells.items()} for row in rows]
            for name, rows in self._rows.items()
        }
        own = [file.opening, user.model_dump(), spelled, file.max_user_turns]
        if file.history:
            own.append([entry.model_dump(exclude_defaults=True) for entry in file.history])
        intended = domain.outline.settings.intended | file.intended
        self.task = Task(
            id=task_id,
            domain=domain.outline.name,
            fingerprint=digest([domain.fingerprint, AGENT_PROMPT, clock, backend, own]),
            grading=digest([str(document.data), str(domain.outline.document.data)]),
            opening=file.opening,
            user_context=user.goal.strip(),
            facts=tuple(Fact(fact.topic, fact.answer, tuple(fact.cues)) for fact in user.facts),
            reference=tuple(Call(call.tool, call.arguments) for call in file.reference),
            reference_reply=file.reply.strip(),
            rubrics=self.requirements.rubrics,
            max_user_turns=file.max_user_turns,
            intended={str(kind): reason for kind, reason in intended.items()},
            clock=clock or "wall",
            other_routes=tuple(
                tuple(Call(call.tool, call.arguments) for call in calls)
                for calls in file.also_accept
            ),
            conduct=self.requirements.conduct,
            user_says=tuple(user.says),
        )

    def spells_out(self, text: str) -> bool:
        """Such a value is stored with the suite, and must be graded alike on every machine."""
        domain = self.domain
        files = self.document.path, domain.outline.document.path, *domain.seed_files.values()
        return any(text in read_text(file) for file in files)

    def set_up(self, connection: Connection) -> dict[str, list[str]]:
        """Lay the task's rows over a fresh copy of the seed. Returns each table's text ids.

        They are read for each trial, since keeping them would take memory for every task done.
        """
        with unrestricted(connection, self.domain.layout.has_row_security):
            if self._rows:
                self._add_rows(connection)
                connection.rollback()
            return self.domain.layout.read_ids(connection)

    def _add_rows(self, connection: Connection) -> None:
        if self._writes is None:
            metadata = self.domain.layout.metadata
            for name in self._rows:
                if name not in metadata.tables:
                    problem = f"no such table. {way_out(name, metadata.tables)}"
                    raise self.document.error(["rows", name], problem)
            self._writes = seeding.plan(connection, self.domain.layout, self._rows, self.clock)
        seeding.apply(connection, self._writes, self.document.path)
