"""Serve functions marked `@tool` over MCP, each call one transaction in a trial's database."""

import inspect
import json
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, get_type_hints

from pydantic import ConfigDict, Field, ValidationError, create_model
from sqlalchemy import Connection, Row, RowMapping, Table
from sqlalchemy.orm import Session

from twentyfold.errors import TrialError
from twentyfold.sandbox.outages import lost_a_service
from twentyfold.sandbox.sql import Database, cause, is_outage
from twentyfold.sandbox.sql_state import as_json
from twentyfold.sandbox.tool_results import ResultReader
from twentyfold.schema import Json
from twentyfold.suite import ToolResult
from twentyfold.toolkit import Context, ToolError

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

Own = Callable[[Callable[..., Any]], Callable[..., Any]]
"""Gives a trial's own copy of a function."""
_ARGUMENTS = ConfigDict(extra="forbid", allow_inf_nan=False)


class SqlTool:
    """A function with its schema. One that cannot be a tool raises TypeError, saying why."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = function.__name__
        if inspect.iscoroutinefunction(function):
            raise TypeError("it is async. Write it as a plain `def`")
        if not function.__doc__:
            raise TypeError("it has no docstring. Add one: it is all that the agent is told")
        hints = get_type_hints(function, include_extras=True)
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or hints.get(parameters[0].name, Context) is not Context:
            raise TypeError("its first parameter is not the context. Start with `ctx: Context`")
        fields: dict[str, Any] = {}
        for p in parameters[1:]:
            if p.name not in hints or p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                raise TypeError(f"`{p}` is not a named, typed argument. Write `{p.name}: str`")
            # Under an alias, since `schema`, `json` or `copy` would shadow pydantic's own names.
            fields[f"the_{p.name}"] = (
                Annotated[hints[p.name], Field(alias=p.name)],
                ... if p.default is p.empty else p.default,
            )
        self._arguments = create_model(self.name, __config__=_ARGUMENTS, **fields)
        self.description = inspect.cleandoc(function.__doc__)
        self.schema = self._arguments.model_json_schema()

    def bind(self, arguments: Mapping[str, Json], own: Own) -> Callable[[Context], Any]:
        try:
            valid = self._arguments.model_validate(arguments)
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            raise ToolError(f"invalid arguments. {'; '.join(problems)[:1000]}") from None
        return partial(own(self.function), **{k.removeprefix("the_"): v for k, v in valid})


class _CallSession(Session):
    def commit(self) -> None:
        """A tool's own commit only flushes, so that a later refusal still undoes all of it."""
        self.flush()


def tool_server(
    tools: Mapping[str, SqlTool],
    tables: Mapping[str, Table],
    database: Database,
    clock: datetime | None,
    starting_ids: Mapping[str, Collection[str]],
    reader: ResultReader,
    own: Own | None,
) -> "Server[Any]":
    """A server for one trial. After each call, ask `database` whether it is still alive.

    Without `own`, the tools run as they did for the earlier versions of the backend.
    """
    from mcp import types  # It takes half a second, and reading a suite does not need it.
    from mcp.server.lowlevel import Server

    def run(name: str, arguments: Mapping[str, Json], connection: Connection) -> ToolResult:
        try:
            if name not in tools:
                raise ToolError(f"there is no tool named {name[:100]!r}.")
            call = tools[name].bind(arguments, own or (lambda function: function))
            with _CallSession(connection, expire_on_commit=False) as session:
                value = call(Context(session, clock or datetime.now(UTC), tables, starting_ids))
                session.flush()
                is_row = isinstance(value, Row | RowMapping) or hasattr(value, "__mapper__")
                if not isinstance(value, str):
                    value = json.dumps(as_json(value, _unknown), ensure_ascii=False)
                refused = reader.is_refusal(value) and not (is_row and reader.whole)
                if not refused:
                    Session.commit(session)
                return ToolResult(value, refused)
        except ToolError as refusal:
            return ToolResult(f"Error: {refusal}", True)
        except (Exception, SystemExit) as error:
            if is_outage(error):
                raise
            if own and lost_a_service(error):
                why = f"{name} could not reach a service ({type(error).__name__}: {cause(error)})."
                raise database.give_up(why) from None
            return ToolResult(f"Error: {type(error).__name__}: {cause(error)[:1000]}", True)

    async def list_tools(_: Any, params: Any) -> types.ListToolsResult:
        listed = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema)
            for tool in tools.values()
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await database.run(partial(run, params.name, params.arguments or {}))
        except TrialError as error:
            result = ToolResult(error.message, True)
        content = types.TextContent(text=result.text)
        return types.CallToolResult(content=[content], is_error=result.is_error)

    server = Server("twentyfold", on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.clear()  # It would make a tracing span for each call, which nothing reads.
    return server


def _unknown(value: object) -> NoReturn:
    raise TypeError(f"the tool returned a {type(value).__name__}, which is not JSON")
