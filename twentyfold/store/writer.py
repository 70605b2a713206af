"""Write to the journal in batches, off the event loop: many trials share one sync to disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

import sqlalchemy as sa

from twentyfold.store.tables import JournalDatabase

P = ParamSpec("P")
T = TypeVar("T")
_Work = Callable[[sa.Connection], Any]


class JournalWriter:
    """Writes keep their order. After one has failed, every later one fails the same way."""

    def __init__(self, database: JournalDatabase) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1)
        self._pending: list[tuple[_Work, asyncio.Future[Any]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._failure: Exception | None = None

    def submit(self, work: Callable[[sa.Connection], T]) -> "asyncio.Future[T]":
        """Done once it is on disk. It is written even if nobody waits for it."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        done.add_done_callback(lambda future: future.cancelled() or future.exception())
        self._pending.append((work, done))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return done

    async def read(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Any other call to the journal, without holding up the trials."""
        return await asyncio.wrap_future(self._thread.submit(work, *args, **kwargs))

    async def aclose(self) -> None:
        if self._draining:
            await self._draining
        self._thread.shutdown()
        if self._failure:
            raise self._failure

    async def _drain(self) -> None:
        while self._pending:
            batch, self._pending = self._pending, []
            results: list[Any] = [None] * len(batch)
            if self._failure is None:
                try:
                    results = await self.read(self._commit, [work for work, _ in batch])
                except Exception as error:
                    self._failure = error
            for (_, done), result in zip(batch, results, strict=True):
                if done.cancelled():
                    continue
                done.set_exception(self._failure) if self._failure else done.set_result(result)
        self._draining = None

    def _commit(self, batch: list[_Work]) -> list[Any]:
        with self._database.writing() as connection:
            return [work(connection) for work in batch]
