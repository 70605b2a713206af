"""OpenEnv's WebSocket: one client, playing one episode after another."""

import asyncio
import json
import uuid
from contextlib import suppress

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter
from starlette.websockets import WebSocket, WebSocketDisconnect

from twentyfold.schema import Json
from twentyfold.serve.actions import ACTION, CallTool, ListTools
from twentyfold.serve.episode_routes import base_url
from twentyfold.serve.host import Host
from twentyfold.serve.observations import Observation, State, after_reset, after_step, tool_specs
from twentyfold.serve.refusals import Refusal, read_json, too_large, validated
from twentyfold.serve.remote_agent import EpisodeResult, RemoteAgent


class Reset(BaseModel):
    """Other keys, such as `seed`, are ignored: a task always starts the same way."""

    task_id: str = Field(
        max_length=1000, validation_alias=AliasChoices("task_id", "test_uid", "task_uid", "task")
    )
    episode_id: str | None = Field(None, max_length=255)


class _Envelope(BaseModel):
    type: str
    data: dict[str, Json] = {}


RESET, _ENVELOPE = TypeAdapter(Reset), TypeAdapter(_Envelope)


class Client:
    def __init__(self, host: Host, socket: WebSocket) -> None:
        self._host = host
        self._socket = socket
        self._agent: RemoteAgent | None = None
        self._state = State()

    async def serve(self) -> None:
        await self._socket.accept()
        try:
            with suppress(WebSocketDisconnect):
                await self._converse()
        finally:
            await self._dismiss("The client disconnected before the episode ended.")

    async def _converse(self) -> None:
        while True:
            try:
                envelope = await self._receive()
                if envelope.type == "close":
                    return await self._socket.close()
                answer = await self._answer(envelope)
            except Refusal as refusal:
                answer = {"type": "error", "data": {"message": str(refusal), "code": refusal.code}}
            await self._socket.send_text(json.dumps(answer))

    async def _receive(self) -> _Envelope:
        limits, receiving = self._host.limits, asyncio.ensure_future(self._socket.receive())
        try:
            # An episode may be busy through MCP. After it, the client has time to ask how it ended.
            while True:
                had_episode = self._agent is not None and self._agent.outcome is None
                if (await asyncio.wait([receiving], timeout=limits.idle_seconds))[0]:
                    break
                if not had_episode:
                    await self._socket.close(1001, f"idle for {limits.idle_seconds:g} seconds")
                    raise WebSocketDisconnect
        finally:
            receiving.cancel()
        message = receiving.result()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        sent = message.get("bytes") or (message.get("text") or "").encode()
        if len(sent) > limits.message_bytes:
            raise too_large(limits.message_bytes)
        return validated(_ENVELOPE, read_json(sent))

    async def _answer(self, envelope: _Envelope) -> dict[str, Json]:
        if envelope.type == "reset":
            return await self._reset(validated(RESET, envelope.data))
        if envelope.type == "step":
            return await self._step(envelope.data)
        if envelope.type == "state":
            return {"type": "state", "data": self._now().model_dump()}
        raise Refusal(
            f"There is no message of type {envelope.type[:100]!r}. "
            "Send reset, step, state or close.",
            "UNKNOWN_TYPE",
        )

    async def _reset(self, reset: Reset) -> dict[str, Json]:
        task = await self._host.task(reset.task_id)
        await self._dismiss("The client reset before the episode ended.")
        self._agent = agent = await self._host.start(task)
        self._state = State(episode_id=reset.episode_id or uuid.uuid4().hex, task_uid=task.id)
        return self._observed(agent, after_reset(agent, base_url(self._socket)), agent.outcome)

    async def _step(self, sent: dict[str, Json]) -> dict[str, Json]:
        agent = self._agent
        if agent is None:
            raise Refusal(
                "This connection has no episode: send reset first. "
                f"One that is idle for {self._host.limits.idle_seconds:g} seconds is dropped.",
                "SESSION_ERROR",
            )
        action = validated(ACTION, sent)
        if isinstance(action, ListTools):
            agent.count(action.reports())
            listed = Observation(kind="tools", tools=tool_specs(agent))
            return self._observed(agent, listed, agent.outcome)
        stepped = await agent.act(action)
        batch = isinstance(action, CallTool) and action.tool_name is None
        return self._observed(agent, after_step(agent, stepped, batch=batch), stepped.outcome)

    def _observed(
        self, agent: RemoteAgent, seen: Observation, outcome: EpisodeResult | None
    ) -> dict[str, Json]:
        seen.task_uid, seen.steps_taken = self._state.task_uid, agent.steps
        data = {
            "observation": seen.model_dump(exclude_none=True),
            "reward": outcome.reward if outcome else None,
            "done": outcome is not None,
            "metadata": seen.metadata,
        }
        return {"type": "observation", "data": data}

    def _now(self) -> State:
        if self._agent is None:
            return State()
        outcome = self._agent.outcome
        failed = bool(outcome and outcome.trouble)
        status = "error" if failed else "done" if outcome else "active"
        now = {"step_count": self._agent.steps, "status": status, "system_error": failed}
        return self._state.model_copy(update=now)

    async def _dismiss(self, why: str) -> None:
        agent, self._agent = self._agent, None
        if agent:
            await self._host.dismiss(agent, why)
