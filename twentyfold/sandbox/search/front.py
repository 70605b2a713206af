"""The few Typesense routes that tool servers use, on a private port for each session.

Collections live here, so campaigns cannot disturb each other, and the engine behind sees each
article once. Replies are recorded, because distances vary by CPU and replay must not.
"""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from twentyfold.errors import ErrorKind, TrialError
from twentyfold.sandbox.search.choice import backend
from twentyfold.sandbox.search.engine import Hit, SearchEngine
from twentyfold.schema import Json, digest
from twentyfold.suite import SuiteSettings


@dataclass
class _Collection:
    schema: dict[str, Json]
    documents: dict[str, dict[str, Json]] = field(default_factory=dict)


class SearchFront:
    def __init__(self, settings: SuiteSettings) -> None:
        self.collections: dict[str, _Collection] = {}
        self._settings = settings
        self._backend: SearchEngine | None = None

    @property
    def backend(self) -> SearchEngine:
        self._backend = self._backend or backend(self._settings)
        return self._backend

    @asynccontextmanager
    async def tap(self, recorded: list[Json], port: int = 0) -> AsyncIterator["Tap"]:
        listener = socket.create_server(("127.0.0.1", port))
        tap = Tap(self, listener.getsockname()[1], recorded)
        # Only uvicorn's protocol: its Server takes 0.2 s to start and stop, for every session.
        config = uvicorn.Config(tap, ws="none", log_config=None, access_log=False)
        server = await asyncio.get_running_loop().create_server(
            lambda: H11Protocol(config, ServerState(), {}), sock=listener
        )
        try:
            yield tap
        finally:
            server.close()

    async def aclose(self) -> None:
        if self._backend:
            await self._backend.aclose()


class Tap:
    """One session's way in."""

    def __init__(self, front: SearchFront, port: int, recorded: list[Json]) -> None:
        self.port = port
        self.created: list[str] = []
        self._front = front
        self._recorded = recorded
        self._asked = 0
        self._outage: str | None = None

    def raise_outage(self) -> None:
        """Servers pass an outage on as a tool error, which would count against the agent."""
        if self._outage:
            raise TrialError(ErrorKind.SEARCH_OUTAGE, f"policy search failed: {self._outage}")

    def forget(self) -> None:
        for name in self.created:
            self._front.collections.pop(name, None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        route = [request.method, *map(unquote, scope["raw_path"].strip(b"/").split(b"/"))]
        query = {name: value for name, value in request.query_params.items() if value}
        try:
            status, reply = await self._route(
                route, query, json.loads(await request.body() or "{}")
            )
        except ClientDisconnect:
            return
        except Exception as error:
            self._outage = str(error) or type(error).__name__
            # Clients would retry a 5xx for long.
            status, reply = 400, {"message": "Search is unavailable."}
        # Closing keeps a forked server from sharing a connection with its siblings.
        response = Response(json.dumps(reply), status, {"connection": "close"}, "application/json")
        await response(scope, receive, send)

    async def _route(self, route: list[str], query: dict[str, str], body: Json) -> tuple[int, Json]:
        collections = self._front.collections
        match route:
            case ["GET", "health"]:
                return 200, {"ok": True}
            case ["POST", "collections"]:
                collections[body["name"]] = _Collection(body)
                self.created.append(body["name"])
                return 201, body
            case [_, "collections", name, *_] if name not in collections:
                return 404, {"message": "Not Found"}
            case ["GET", "collections", name]:
                return 200, collections[name].schema
            case ["DELETE", "collections", name]:
                return 200, collections.pop(name).schema
            case ["POST", "collections", name, "documents"]:
                content = {key: value for key, value in body.items() if key != "id"}
                collections[name].documents[digest(content)[:16]] = content
                return 201, body
            case ["GET", "collections", name, "documents", "search"]:
                return 200, await self._search(query | {"collection": name})
            case ["POST", "multi_search"]:
                return 200, {"results": [await self._search(query | s) for s in body["searches"]]}
        raise LookupError(f"the route {route[0]} /{'/'.join(route[1:])} is not supported")

    async def _search(self, parameters: dict[str, Json]) -> Json:
        collection = self._front.collections[parameters.pop("collection")]
        documents = collection.documents
        asked = digest([parameters, list(documents)])[:16]
        if self._asked == len(self._recorded):
            found = await self._front.backend.search(
                collection.schema["fields"], documents, parameters
            )
            self._recorded.append([asked, [list(hit) for hit in found]])
        recorded_for, rows = self._recorded[self._asked]
        self._asked += 1
        if recorded_for != asked:
            raise LookupError("the query or the articles differ from the recorded search")
        hits = [_as_json(Hit(*row), documents[row[0]]) for row in rows]
        if not (group_by := parameters.get("group_by")):
            return {"found": len(hits), "hits": hits}
        groups: dict[str, list[Json]] = {}
        for hit in hits:
            groups.setdefault(hit["document"].get(group_by), []).append(hit)
        grouped = [{"group_key": [key], "hits": group} for key, group in groups.items()]
        return {"found": len(groups), "grouped_hits": grouped}


def _as_json(hit: Hit, document: dict[str, Json]) -> dict[str, Json]:
    answer = {"document": document | {"id": hit.document}, "text_match": hit.text_match}
    return answer if hit.distance is None else answer | {"vector_distance": hit.distance}
