"""Reads and writes episodes, so that each piece of work sees one whole version.

The store and the cache are private to the repository and to the caches of what is computed
from an episode: `features`, `prepared` and `detectors`. No use case sees either.
"""

import asyncio
import contextlib
import random
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from kenshot.errors import ConflictError, DamagedError, NotFoundError, UnavailableError
from kenshot.runtime.encoding import Floats
from kenshot.stores.store import (
    ABANDONED_AFTER_SECONDS,
    CHANGE_SECONDS,
    Change,
    Episode,
    Key,
    Member,
    PastChange,
    PastQuery,
    Snapshot,
    Staged,
    Store,
    add_to_history,
    damaged,
    not_found,
)
from kenshot.tagging.detectors import Detectors, Template
from kenshot.tagging.examples import PreparedEpisode

T = TypeVar("T")
MetadataOf = Callable[[str], dict[str, Any]]

_ATTEMPTS = 50
_BACK_OFF_SECONDS = 0.002
# Python's own objects, roughly.
_ENTRY_BYTES, _LABEL_BYTES, _RECORD_BYTES = 2000, 120, 900


class OutdatedError(Exception):
    """The store has moved on from the snapshot in hand, so the work must be done again."""


@dataclass
class CachedEpisode:
    episode: Episode | None = None
    snapshot: Snapshot | None = None
    features: dict[str, dict[str, Floats]] = field(default_factory=dict)
    """By fingerprint and copy id, so they hold for every version."""
    patches: OrderedDict[tuple[str, int], Floats] = field(default_factory=OrderedDict)
    """By copy id and the size of its square, the least recently used first."""
    prepared: dict[str, tuple[str, PreparedEpisode]] = field(default_factory=dict)
    """By scorer, with the content version that each is of."""
    unshared: set[str] = field(default_factory=set)
    """The scorers whose prepared episode the store has not been given."""
    subjects: dict[str, Template] = field(default_factory=dict)
    """By copy id, of the supports that the detectors are made of."""
    detectors: Detectors | None = None
    detectors_version: str | None = None
    making_detectors: asyncio.Lock = field(default_factory=asyncio.Lock)
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    preparing: asyncio.Lock = field(default_factory=asyncio.Lock)
    encoding: asyncio.Lock = field(default_factory=asyncio.Lock)

    def prepared_for(self, episode: Episode, scorer: str) -> PreparedEpisode | None:
        version, prepared = self.prepared.get(scorer, (None, None))
        return prepared if version == episode.content_version else None

    @property
    def patch_bytes(self) -> int:
        return sum(patches.nbytes for patches in self.patches.values())

    @property
    def snapshot_bytes(self) -> int:
        if not (snapshot := self.snapshot):
            return 0
        records = len(snapshot.members) + len(snapshot.label_records)
        return records * _RECORD_BYTES + snapshot.metadata_length

    @property
    def byte_count(self) -> int:
        tables = self.features.values()
        return (
            _ENTRY_BYTES
            + (len(self.episode.labels) * _LABEL_BYTES if self.episode else 0)
            + self.snapshot_bytes
            + sum(len(table) * next(iter(table.values())).nbytes for table in tables if table)
            + self.patch_bytes
            + sum(template.nbytes for template in self.subjects.values())
            + sum(prepared.byte_count for _, prepared in self.prepared.values())
            + (self.detectors.byte_count if self.detectors else 0)
        )


class Cache:
    """Keeps the most recently used episodes up to a limit, and always the last one."""

    def __init__(self, byte_limit: int) -> None:
        self.byte_limit = byte_limit
        self.byte_count = 0
        self.unsettled: dict[Key, float] = {}
        """When each episode last changed, until it has been prepared ahead."""
        self._kept: OrderedDict[Key, tuple[CachedEpisode, int]] = OrderedDict()
        # An entry that is in use but not kept must still be the only one, for its locks' sake.
        self._in_use: WeakValueDictionary[Key, CachedEpisode] = WeakValueDictionary()

    def entry(self, key: Key) -> CachedEpisode:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        return self._in_use.setdefault(key, CachedEpisode())

    def keep(self, key: Key, entry: CachedEpisode) -> None:
        """To be called whenever an entry has grown."""
        self.forget(key)
        size = entry.byte_count
        while self._kept and self.byte_count + size > self.byte_limit:
            self.forget(next(iter(self._kept)))
        self._kept[key] = entry, size
        self.byte_count += size

    def forget(self, key: Key) -> None:
        if key in self._kept:
            self.byte_count -= self._kept.pop(key)[1]


@dataclass
class Repository:
    _store: Store
    _cache: Cache

    async def episode(self, key: Key) -> Episode:
        """As it is now: one small call to the store, if it has not changed."""
        entry = self._cache.entry(key)
        episode = entry.episode
        if episode is None or episode.version != await self._store.version(key):
            episode = entry.episode = await self._store.episode(key)
            if episode:
                self._cache.keep(key, entry)
        if episode is None or episode.has_expired(time.time()):
            raise self._not_found(key)
        return episode

    async def episode_with_metadata(self, key: Key) -> tuple[Episode, MetadataOf]:
        """As `episode`, and at the same cost if it has not changed."""
        episode, entry = await self.episode(key), self._cache.entry(key)
        now = entry.snapshot
        if not (now and now.episode.version == episode.version):
            now = await self.snapshot(key) if episode.label_record_count else Snapshot(episode, {})

        def metadata_of(label: str) -> dict[str, Any]:
            # An answer may come from a later version, in which its label has just got this name.
            snapshot = now if label in now.episode.labels else entry.snapshot or now
            return snapshot.metadata_of(label)

        return now.episode, metadata_of

    async def episodes(self, namespace: str, after: str, count: int) -> list[Episode]:
        """In the order of their ids: at least `count`, if there are that many."""
        live: list[Episode] = []
        while len(live) < count:
            found = await self._store.episodes(namespace, after, count)
            live += (episode for episode in found if not episode.has_expired(time.time()))
            if len(found) < count:
                break
            after = found[-1].id
        return live

    async def snapshot(self, key: Key) -> Snapshot:
        entry = self._cache.entry(key)
        before = entry.snapshot
        update = await self._store.update(key, before.episode.version if before else None)
        if update is None or update.episode.has_expired(time.time()):
            raise self._not_found(key)
        entry.episode, entry.snapshot = update.episode, Snapshot.after(update, before)
        self._cache.keep(key, entry)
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

    async def copies(self, key: Key, members: Sequence[Member]) -> list[bytes]:
        """For use within `with_snapshot`."""
        copies = await self._store.copies(key, [member.copy_id for member in members])
        if None in copies:
            raise OutdatedError
        return [copy for copy in copies if copy]

    async def copy(self, key: Key, find: Callable[[Snapshot], Member]) -> bytes:
        (copy,) = await self.with_snapshot(key, lambda now: self.copies(key, [find(now)]))
        return copy

    async def stage(self, key: Key, pictures: Sequence[Staged]) -> None:
        await self._store.stage(key, pictures)

    async def unstage(self, key: Key, copy_ids: Sequence[str]) -> None:
        await self._store.unstage(key, copy_ids)

    async def write(self, key: Key, work: Callable[[Snapshot], Awaitable[T]]) -> T:
        """As `with_snapshot`, for work that commits."""
        async with self._cache.entry(key).writing:  # Only replicas need to race each other.
            return await self.with_snapshot(key, work)

    async def commit(self, key: Key, change: Change) -> None:
        if await self._store.commit(key, change):
            self._cache.unsettled[key] = time.monotonic()
        elif await self._store.version(key) != change.previous:
            raise OutdatedError
        elif change.kept and (undone := change.kept.record.undoes):
            raise not_found(key.id, "change", undone)  # It has just been forgotten.
        else:
            raise _deleted_meanwhile(key.id)

    async def delete(self, key: Key, check_version: Callable[[str], None]) -> None:
        with contextlib.suppress(DamagedError):  # Deleting is a way out of that.
            await self.episode(key)
        while version := await self._store.version(key):
            check_version(version)
            if await self._store.delete(key, version):
                self._cache.forget(key)
                return
        raise self._not_found(key)

    async def is_vacant(self, key: Key) -> bool:
        """Whether there is no such episode, now that one that has expired is deleted."""
        episode = await self._store.episode(key)
        if episode and episode.has_expired(time.time()):
            self._cache.forget(key)
            return await self._store.delete(key, episode.version) or await self.is_vacant(key)
        return episode is None

    async def history(self, key: Key, ids: Sequence[str] | None) -> list[PastQuery]:
        return await self._store.history(key, ids)

    async def history_copies(self, key: Key, ids: Sequence[str]) -> list[bytes | None]:
        return await self._store.history_copies(key, ids)

    async def add_history(
        self, key: Key, episode: Episode, queries: Sequence[tuple[PastQuery, bytes]]
    ) -> None:
        await add_to_history(self._store, key, episode, queries)

    async def changes(self, key: Key) -> list[PastChange]:
        return await self._store.changes(key)

    async def reversals(self, key: Key, change_ids: Sequence[str]) -> list[str | None]:
        return await self._store.reversals(key, change_ids)

    async def answer(self, key: Key, idempotency_key: str) -> str | None:
        return await self._store.answer(key, idempotency_key)

    async def forget_changes(self, key: Key) -> None:
        await self._store.forget_changes(key)

    async def sweep(self) -> None:
        """Drops expired episodes, old changes, and what uploads that died have left."""
        for key in await self._store.keys(expired_by=time.time()):
            with contextlib.suppress(DamagedError):  # It must not keep the others alive.
                await self.is_vacant(key)
        await self._store.forget_changes_older(time.time() - CHANGE_SECONDS)
        await self._store.unstage_older(time.time() - ABANDONED_AFTER_SECONDS)

    def _not_found(self, key: Key) -> NotFoundError:
        self._cache.forget(key)
        return NotFoundError(
            "episode_not_found",
            f"There is no episode {key.id!r}. It may have expired or been deleted; "
            "GET /v1/episodes lists those that exist.",
        )


def require_same(before: Episode, now: Episode) -> None:
    """Work that was begun for one episode must not land in a new one of the same id."""
    if before.first_version != now.first_version:
        raise _deleted_meanwhile(now.id)


def _deleted_meanwhile(episode_id: str) -> ConflictError:
    return ConflictError(
        "upload_lost",
        f"The episode {episode_id!r} was deleted during the request, so nothing was changed. "
        "Send it again if it is meant for the new episode of that id.",
    )
