"""One domain folder: its settings, then its texts, tables, tools and seed."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from sqlalchemy import Connection, MetaData
from sqlalchemy.exc import SQLAlchemyError

from twentyfold import bundle
from twentyfold.errors import BadInput
from twentyfold.legacy.backends import BackendBehaviour
from twentyfold.sandbox import row_security
from twentyfold.sandbox.sql import Template, cause, is_outage, lost
from twentyfold.sandbox.sql_catalog import internal_tables
from twentyfold.sandbox.sql_state import IdReader, StateReader
from twentyfold.sandbox.sql_tools import SqlTool
from twentyfold.schema import digest
from twentyfold.suite import SuiteIdentity
from twentyfold.tasks.native import schema, seeding
from twentyfold.tasks.native.articles import search_tool
from twentyfold.tasks.native.check_files import DomainCode, kept_hash
from twentyfold.tasks.native.folders import DOMAIN_FILE, YAML, files_by_stem, is_incidental
from twentyfold.tasks.native.format import DomainFile, ExistingDatabase
from twentyfold.tasks.native.layout import Layout
from twentyfold.tasks.native.modules import Modules
from twentyfold.tasks.native.partitions import is_partition, join_partitions
from twentyfold.tasks.native.requirements import keep_rule_text
from twentyfold.tasks.native.rows import WrittenRow, seed_rows, way_out
from twentyfold.tasks.native.rules import table_rules
from twentyfold.tasks.native.server import OwnServer
from twentyfold.tasks.native.whole_state import WholeStateReader
from twentyfold.tasks.native.written import children, keep_text
from twentyfold.text.text_file import read_text
from twentyfold.text.yaml_file import load_yaml


@dataclass(frozen=True)
class DomainOptions:
    """What params.yaml decides for every domain."""

    workspace: Path
    backend: str
    python: str
    root: Path
    pinned: SuiteIdentity | None


class Outline:
    """What is known of a domain without running any of its code."""

    def __init__(self, folder: Path, surroundings: DomainOptions) -> None:
        self.folder = folder
        self.document = load_yaml(folder / DOMAIN_FILE)
        if server := children(self.document.root).get("server"):
            keep_text(self.document.data["server"], server, "command", "env")
        keep_rule_text(self.document)
        self.settings = self.document.validate(DomainFile)
        self.name = self.settings.name or folder.resolve().name
        stems = files_by_stem(folder / "tasks", YAML)
        self.task_files = {f"{self.name}/{stem}": path for stem, path in stems.items()}
        self.server = self.settings.server and OwnServer(
            self.settings.server, self.document, surroundings.python
        )
        self._surroundings = surroundings
        self._script: str | None = None

    @property
    def script(self) -> str:
        """The SQL that makes its tables; empty when they come from models."""
        if self._script is None:
            source, around = self.settings.schema_, self._surroundings
            if isinstance(source, ExistingDatabase):
                self._script = schema.script_from_database(
                    source, self.document, around.backend, around.workspace
                )
            else:
                self._script = schema.script_from_file(self.folder / source) if source else ""
        return self._script

    def files(self) -> dict[str, str]:
        """Path from the folder -> hash, for all that its trials and their verdicts depend on."""
        files = bundle.hash_files(self.folder) | (self.server.sources() if self.server else {})
        if self.settings.schema_:
            files["(schema)"] = digest(self.script)
        return {name: files[name] for name in sorted(files) if not is_incidental(Path(name).name)}

    def code_and_data(self) -> dict[str, str]:
        return {
            name: value
            for name, value in self.files().items()
            if name not in (DOMAIN_FILE, "policy.md") and not name.startswith("tasks/")
        }

    def in_suite(self, name: str | Path) -> str:
        """A path from the domain's folder, as one from the suite's."""
        return os.path.normpath(self.folder.relative_to(self._surroundings.root) / name)

    @cached_property
    def check_files(self) -> dict[str, str | None]:
        """The files that only grade, each with the hash that the fingerprint keeps of it."""
        server, pinned = self.settings.server, self._surroundings.pinned
        names = DomainCode(self.folder, self.code_and_data()).only_grading(
            [self.document.path, *self.task_files.values()], server.command if server else None
        )
        tasks = (self.in_suite(f"tasks/{path.name}") for path in self.task_files.values())
        if pinned is None or not any(task in pinned.files for task in tasks):
            return dict.fromkeys(sorted(names))
        return {name: kept_hash(pinned, self.in_suite(name)) for name in sorted(names)}


class Domain:
    layout: Layout
    """Set when a back end first builds `template`."""

    def __init__(
        self, outline: Outline, clock: datetime | None, behaviour: BackendBehaviour
    ) -> None:
        self.behaviour = behaviour
        self.outline = outline
        self.clock = clock
        folder, settings = outline.folder, outline.settings
        self.policy = read_text(folder / "policy.md").strip()
        code_and_data, grading = outline.code_and_data(), outline.check_files
        in_key = {name: value for name, value in (code_and_data | grading).items() if value}
        server = settings.server and [settings.server.command, settings.server.env]
        self.fingerprint = digest([in_key, self.policy, server])
        self.modules = modules = Modules(folder, digest(code_and_data), grading)
        if not (settings.schema_ or modules.has("models")):
            raise BadInput(f"{folder}: no tables. Add models.py, or `schema` in {DOMAIN_FILE}.")
        if not (settings.server or modules.has("tools")):
            raise BadInput(f"{folder}: no tools. Add tools.py, or `server` in {DOMAIN_FILE}.")
        self._models = None if settings.schema_ else modules.metadata()
        self.tools = {} if settings.server else modules.tools()
        self.module_state = modules.state() if self.tools and behaviour.isolates_tools else None
        self.search = self._search_tool(self.tools)
        self.tools |= self.search
        self.seed_files = files_by_stem(folder / "seed", (*YAML, ".csv"))
        self.template = Template(outline.script, self._fill)

    def _search_tool(self, taken: Collection[str]) -> dict[str, SqlTool]:
        folder = self.outline.folder / "articles"
        files = files_by_stem(folder, (".md", ".txt"))
        if not files:
            return {}
        search = SqlTool(search_tool({name: read_text(p).strip() for name, p in files.items()}))
        if search.name in taken:
            raise BadInput(f"{folder}: articles add a tool named {search.name}. Rename your own.")
        return {search.name: search}

    def _fill(self, connection: Connection) -> None:
        outline = self.outline
        metadata = self._create_tables(connection) if self._models else schema.reflect(connection)
        if not metadata.tables:
            raise outline.document.error(["schema"], "it has no tables. Check that it is the one.")
        seeding.allow_given_ids(connection, metadata)
        if self.behaviour.joins_partitions and not self._models:
            join_partitions(connection, metadata)
        whole = self.behaviour.reads_whole_state
        if whole and self._models:
            metadata = schema.with_undeclared_tables(metadata, connection)
        internal = internal_tables(connection) if whole else set()
        guarded = whole and row_security.add_exemption(connection)
        connection.commit()
        rules = table_rules(metadata, outline.settings.tables, outline.document)
        for name in internal - outline.settings.tables.keys():
            rules.pop(name, None)
        tables = [
            table
            for name, table in metadata.tables.items()
            if name in rules or not (is_partition(table) or name in internal)
        ]
        read = (
            WholeStateReader(tables, connection)
            if whole
            else StateReader(tables, connection.dialect, self.behaviour.parses_enum_lists)
        )
        ids = IdReader(metadata.tables, connection.dialect)
        self.layout = Layout(metadata, rules, read, ids, self.behaviour, guarded)
        if whole:
            self._refuse_unreadable(connection)
        with row_security.unrestricted(connection, guarded):
            writes = seeding.plan(connection, self.layout, self._seed(metadata), self.clock)
            seeding.apply(connection, writes, outline.folder / "seed")

    def _refuse_unreadable(self, connection: Connection) -> None:
        try:
            self.layout.read_state(connection)
        except connection.dialect.loaded_dbapi.Error as error:
            if is_outage(error):
                raise lost(cause(error)) from None
            raise self.outline.document.error(
                ["schema"],
                f"the grader cannot read every table ({cause(error)}), so a wrong write could "
                "pass. Let the role that runs the trials select from all of them.",
            ) from None

    def _create_tables(self, connection: Connection) -> MetaData:
        assert self._models
        try:
            self._models.create_all(connection, checkfirst=connection.dialect.name != "sqlite")
        except SQLAlchemyError as error:
            if is_outage(error):
                raise
            raise BadInput(
                f"{self.outline.folder / 'models.py'}: {connection.dialect.name} cannot create "
                f"these tables ({cause(error)}). Change them, or suite.postgres_url_env."
            ) from None
        return self._models

    def _seed(self, metadata: MetaData) -> dict[str, list[WrittenRow]]:
        rows = {}
        for name, path in self.seed_files.items():
            if name not in metadata.tables:
                raise BadInput(
                    f"{path}: there is no table `{name}`. {way_out(name, metadata.tables)}"
                )
            rows[name] = seed_rows(path, [str(c.name) for c in metadata.tables[name].columns])
        return rows
