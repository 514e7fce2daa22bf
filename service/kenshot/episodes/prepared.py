"""Prepared episodes: from the cache, else from the store, else made from features."""

import asyncio
import contextlib
import importlib.metadata
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from kenshot.episodes.checksums import with_checksum, without_checksum
from kenshot.episodes.features import Features
from kenshot.episodes.options import scorer_of
from kenshot.episodes.repository import Cache, Repository
from kenshot.errors import KenshotError
from kenshot.stores.store import Episode, Key, Snapshot, Store
from kenshot.tagging.examples import PreparedEpisode
from kenshot.tagging.model import Model

log = logging.getLogger(__name__)

# An episode is prepared ahead and shared once it has been left alone for this long, so that an
# enrolment sent in many requests does not pay for it each time.
_SETTLE_SECONDS = 1.0
# Anything larger would stall the store for longer than it takes to prepare.
_MAX_SHARED_BYTES = 64 << 20
_RELEASE = importlib.metadata.version("kenshot")

_Current = tuple[Episode, PreparedEpisode]


@dataclass
class PreparedCache:
    _repository: Repository
    _store: Store
    _cache: Cache
    _features: Features
    _model: Model
    _threads: ThreadPoolExecutor = field(default_factory=ThreadPoolExecutor)
    """Its own, since preparing may wait for patches."""

    async def get(self, key: Key, episode: Episode, scorer: str) -> PreparedEpisode:
        """At the episode's version, or at a later one."""
        return (await self.current(key, episode, scorer))[1]

    async def current(self, key: Key, episode: Episode, scorer: str) -> _Current:
        """As `get`, with the episode at the version that it is of."""
        if prepared := self._cache.entry(key).prepared_for(episode, scorer):
            return episode, prepared
        self._cache.unsettled[key] = time.monotonic()
        # The work goes on without a client that gives up, or its every retry would begin anew.
        return await asyncio.shield(self._bring_up_to_date(key, episode, scorer))

    async def keep_sharing(self) -> None:
        while True:
            await asyncio.sleep(_SETTLE_SECONDS / 4)
            for key in list(self._cache.unsettled):
                if time.monotonic() - self._cache.unsettled[key] >= _SETTLE_SECONDS:
                    del self._cache.unsettled[key]
                    try:
                        with contextlib.suppress(KenshotError):  # Gone, or the store fails.
                            await self._share(key)
                    except Exception:
                        log.exception("The episode %s could not be prepared.", key)

    async def _share(self, key: Key) -> None:
        entry, episode = self._cache.entry(key), await self._repository.episode(key)
        await self._bring_up_to_date(key, episode, scorer_of(episode, self._model))
        while entry.unshared:
            prepared = entry.prepared_for(episode, scorer := entry.unshared.pop())
            if prepared and prepared.labels and prepared.byte_count <= _MAX_SHARED_BYTES:
                data = await asyncio.to_thread(_to_stored, prepared)
                name = self._stored_name(episode, scorer)
                await self._store.put_prepared(key, episode.version, name, data)

    async def _bring_up_to_date(self, key: Key, episode: Episode, scorer: str) -> _Current:
        async def prepare(snapshot: Snapshot) -> _Current:
            if not (prepared := entry.prepared_for(snapshot.episode, scorer)):
                examples = await self._features.examples(key, snapshot, scorer)
                work = self._threads.submit(self._model.prepare, scorer, examples)
                prepared = await asyncio.wrap_future(work)
                entry.prepared[scorer] = snapshot.episode.content_version, prepared
                entry.unshared.add(scorer)
            return snapshot.episode, prepared

        entry, device = self._cache.entry(key), self._model.device
        async with entry.preparing:
            if prepared := entry.prepared_for(episode, scorer):
                return episode, prepared
            stored = await self._store.prepared(key, self._stored_name(episode, scorer))
            if stored and (prepared := await asyncio.to_thread(_from_stored, stored, device)):
                entry.prepared[scorer] = episode.content_version, prepared
            else:
                episode, prepared = await self._repository.with_snapshot(key, prepare)
            self._cache.keep(key, entry)
            return episode, prepared

    def _stored_name(self, episode: Episode, scorer: str) -> str:
        return f"{episode.content_version}:{_RELEASE}:{self._model.digest}:{scorer}"


def _to_stored(prepared: PreparedEpisode) -> bytes:
    return with_checksum(prepared.to_bytes())


def _from_stored(stored: bytes, device: str) -> PreparedEpisode | None:
    if data := without_checksum(stored):
        return PreparedEpisode.from_bytes(data, device)
    log.warning("A prepared episode in the store is damaged, and is made again.")
    return None
