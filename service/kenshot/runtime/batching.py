"""Batches formed across requests, with no wait when idle."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Kind = TypeVar("Kind", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Kind, Item, Result]):
    """Runs `process` in its own thread, on the items of one kind that came while it was busy."""

    def __init__(
        self,
        process: Callable[[Kind, list[Item]], Sequence[Result]],
        limit: int,
        linger: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`linger` is awaited before each round of batches, to let them grow."""
        self._process = process
        self._limit = limit
        self._linger = linger
        self._waiting: dict[Kind, list[tuple[Item, asyncio.Future[Result]]]] = {}
        self._thread = ThreadPoolExecutor(1)
        self._draining: asyncio.Task[None] | None = None

    def submit(self, kind: Kind, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(kind, []).append((item, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._waiting:
            if self._linger:
                await self._linger()
            for kind in list(self._waiting):
                entries = [entry for entry in self._waiting.pop(kind) if not entry[1].cancelled()]
                if rest := entries[self._limit :]:
                    self._waiting[kind] = rest
                if batch := entries[: self._limit]:
                    await self._run(kind, batch)

    async def _run(self, kind: Kind, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        items = [item for item, _ in batch]
        try:
            results = await asyncio.wrap_future(self._thread.submit(self._process, kind, items))
        except Exception as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
