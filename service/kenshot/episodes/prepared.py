"""Prepared episodes: from memory, else from the store, else made from the supports' features."""

import asyncio
import contextlib
import importlib.metadata
import logging

from kenshot.episodes.cache import Entry
from kenshot.episodes.features import Features
from kenshot.episodes.options import scorer_of
from kenshot.episodes.repository import Repository
from kenshot.episodes.snapshot import Snapshot
from kenshot.errors import KenshotError
from kenshot.stores.store import Episode, Key
from kenshot.tagging.model import Model, PreparedEpisode

log = logging.getLogger(__name__)

# An episode is prepared ahead and shared once it has been left alone for this long, so that an
# enrolment sent in many requests does not pay for it each time.
_SETTLE_SECONDS = 1.0
# Anything larger would stall the store for longer than it takes to prepare.
_MAX_SHARED_BYTES = 64 << 20
_RELEASE = importlib.metadata.version("kenshot")


class Prototypes:
    def __init__(self, repository: Repository, features: Features, model: Model) -> None:
        self._repository = repository
        self._features = features
        self._model = model
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._settled: asyncio.Queue[Key] = asyncio.Queue()

    async def of(self, key: Key, episode: Episode, scorer: str) -> PreparedEpisode:
        """At the episode's version, or at a later one."""
        entry = self._repository.memory.entry(key)
        if prepared := entry.prepared_at(episode.version, scorer):
            return prepared
        self.share_when_settled(key)
        # The work goes on without a client that gives up, or its every retry would begin anew.
        return await asyncio.shield(self._bring_up_to_date(key, entry, episode, scorer))

    def share_when_settled(self, key: Key) -> None:
        def settle() -> None:
            del self._timers[key]
            self._settled.put_nowait(key)

        if timer := self._timers.get(key):
            timer.cancel()
        self._timers[key] = asyncio.get_running_loop().call_later(_SETTLE_SECONDS, settle)

    async def keep_sharing(self) -> None:
        while True:
            try:
                with contextlib.suppress(KenshotError):  # It is gone, or the store is down or full.
                    await self._share(await self._settled.get())
            except Exception:
                log.exception("An episode could not be prepared.")

    async def _share(self, key: Key) -> None:
        entry, episode = self._repository.memory.entry(key), await self._repository.episode(key)
        await self._bring_up_to_date(key, entry, episode, scorer_of(episode, self._model))
        while entry.unshared:
            version, prepared = entry.prepared[scorer := entry.unshared.pop()]
            if prepared.labels and prepared.byte_count <= _MAX_SHARED_BYTES:
                data = await asyncio.to_thread(prepared.to_bytes)
                await self._repository.store.put_prepared(
                    key, version, self._stored_name(scorer), data
                )

    async def _bring_up_to_date(
        self, key: Key, entry: Entry, episode: Episode, scorer: str
    ) -> PreparedEpisode:
        async def prepare(snapshot: Snapshot) -> None:
            if not entry.prepared_at(snapshot.episode.version, scorer):
                examples = await self._features.examples(key, snapshot)
                prepared = await asyncio.to_thread(self._model.prepare, scorer, examples)
                entry.prepared[scorer] = snapshot.episode.version, prepared
                entry.unshared.add(scorer)

        store, device = self._repository.store, self._model.device
        async with entry.preparing:
            if prepared := entry.prepared_at(episode.version, scorer):
                return prepared
            if stored := await store.prepared(key, episode.version, self._stored_name(scorer)):
                prepared = await asyncio.to_thread(PreparedEpisode.from_bytes, stored, device)
                entry.prepared[scorer] = episode.version, prepared
            else:
                await self._repository.with_snapshot(key, prepare)
            self._repository.memory.keep(key, entry)
            return entry.prepared[scorer][1]

    def _stored_name(self, scorer: str) -> str:
        return f"{_RELEASE}:{self._model.digest}:{scorer}"
