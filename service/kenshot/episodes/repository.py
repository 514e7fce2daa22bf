"""Reads and writes episodes, so that each piece of work sees one whole version."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from kenshot.episodes.cache import Memory
from kenshot.episodes.snapshot import OutdatedError, Snapshot, damaged
from kenshot.errors import ConflictError, NotFoundError, UnavailableError
from kenshot.stores.store import Change, Episode, Key, Store, Support

T = TypeVar("T")

_ATTEMPTS = 50
_BACK_OFF_SECONDS = 0.002


class Repository:
    def __init__(self, store: Store, memory: Memory) -> None:
        self.store = store
        self.memory = memory
        self.on_change: Callable[[Key], None] = lambda key: None

    async def episode(self, key: Key) -> Episode:
        """As it is now: one small call to the store, if it has not changed."""
        entry = self.memory.entry(key)
        episode = entry.episode
        if episode is None or episode.version != await self.store.version(key):
            episode = entry.episode = await self.store.episode(key)
            if episode:
                self.memory.keep(key, entry)
        if episode is None or episode.has_expired(time.time()):
            raise self._not_found(key)
        return episode

    async def snapshot(self, key: Key) -> Snapshot:
        entry = self.memory.entry(key)
        before = entry.snapshot
        update = await self.store.update(key, before.episode.version if before else None)
        if update is None or update.episode.has_expired(time.time()):
            raise self._not_found(key)
        entry.episode, entry.snapshot = update.episode, Snapshot.after(update, before)
        self.memory.keep(key, entry)
        return entry.snapshot

    async def with_snapshot(self, key: Key, work: Callable[[Snapshot], Awaitable[T]]) -> T:
        """Does the work, and again on a newer snapshot whenever it raises `OutdatedError`."""
        outdated = None
        for attempt in range(_ATTEMPTS):
            snapshot = await self.snapshot(key)
            if snapshot.episode.version == outdated:
                raise damaged(key.id)
            try:
                return await work(snapshot)
            except OutdatedError:
                outdated = snapshot.episode.version
                await asyncio.sleep(random.uniform(0, attempt * _BACK_OFF_SECONDS))
        raise UnavailableError("busy", f"The episode {key.id!r} keeps changing. Try again.")

    async def copies(self, key: Key, supports: Sequence[Support]) -> list[bytes]:
        """For use within `with_snapshot`."""
        copies = await self.store.copies(key, [support.copy_id for support in supports])
        if None in copies:
            raise OutdatedError
        return [copy for copy in copies if copy]

    async def edit(self, key: Key, plan: Callable[[Snapshot], Change]) -> Change:
        """Commits what `plan` makes of the present snapshot."""

        async def attempt(snapshot: Snapshot) -> Change:
            change = plan(snapshot)
            await self.commit(key, change)
            return change

        async with self.memory.entry(key).writing:  # Only replicas need to race each other.
            return await self.with_snapshot(key, attempt)

    async def commit(self, key: Key, change: Change) -> None:
        if await self.store.commit(key, change):
            self.on_change(key)
        elif await self.store.version(key) != change.previous:
            raise OutdatedError
        else:
            raise ConflictError(
                "upload_lost",
                f"The episode {key.id!r} was deleted during the upload. Send it again.",
            )

    async def delete(self, key: Key) -> None:
        while not await self.store.delete(key, (await self.episode(key)).version):
            pass
        self.memory.forget(key)

    async def is_vacant(self, key: Key) -> bool:
        """Whether there is no such episode, now that one that has expired is deleted."""
        episode = await self.store.episode(key)
        if episode and episode.has_expired(time.time()):
            self.memory.forget(key)
            return await self.store.delete(key, episode.version) or await self.is_vacant(key)
        return episode is None

    def _not_found(self, key: Key) -> NotFoundError:
        self.memory.forget(key)
        return NotFoundError(
            "episode_not_found",
            f"There is no episode {key.id!r}. It may have expired or been deleted; "
            "GET /v1/episodes lists those that exist.",
        )
