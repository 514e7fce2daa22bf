"""Prepared episodes: from memory, else from the store, else made from the supports' features."""

import asyncio
import contextlib
import importlib.metadata
import logging

from kenshot.episodes.features import Features
from kenshot.episodes.ledger import Ledger
from kenshot.episodes.options import scorer_of
from kenshot.episodes.roster import Roster
from kenshot.errors import KenshotError
from kenshot.stores.records import Episode, Key
from kenshot.tagging.model import Model
from kenshot.tagging.prepared import PreparedEpisode

log = logging.getLogger(__name__)

# An episode is prepared ahead and shared once it has been left alone for this long, so that an
# enrolment sent in many requests does not pay for it each time.
_SETTLE_SECONDS = 1.0
# Anything larger would stall the store for longer than it takes to prepare.
_MAX_SHARED_BYTES = 64 << 20
_RELEASE = importlib.metadata.version("kenshot")


class Prototypes:
    def __init__(self, ledger: Ledger, features: Features, model: Model) -> None:
        self._ledger = ledger
        self._features = features
        self._model = model
        self._timers: dict[tuple[Key, str | None], asyncio.TimerHandle] = {}
        self._settled: asyncio.Queue[tuple[Key, str | None]] = asyncio.Queue()

    async def of(self, key: Key, episode: Episode, scorer: str) -> PreparedEpisode:
        """At the episode's version, or at a later one."""
        entry = self._ledger.memory.entry(key)

        def in_memory() -> PreparedEpisode | None:
            version, prepared = entry.prepared.get(scorer, (None, None))
            return prepared if version == episode.version else None

        if prepared := in_memory():
            return prepared
        async with entry.preparing:
            if prepared := in_memory():
                return prepared
            entry.prepared[scorer] = await self._load(key, episode, scorer)
            self._ledger.memory.keep(key, entry)
            return entry.prepared[scorer][1]

    def share_when_settled(self, key: Key, scorer: str | None = None) -> None:
        """By default with the episode's own scorer."""

        def settle() -> None:
            del self._timers[key, scorer]
            self._settled.put_nowait((key, scorer))

        if timer := self._timers.get((key, scorer)):
            timer.cancel()
        self._timers[key, scorer] = asyncio.get_running_loop().call_later(_SETTLE_SECONDS, settle)

    async def keep_sharing(self) -> None:
        while True:
            try:
                with contextlib.suppress(KenshotError):  # It is gone, or the store is down or full.
                    await self._share(*await self._settled.get())
            except Exception:
                log.exception("An episode could not be prepared.")

    async def _share(self, key: Key, scorer: str | None) -> None:
        entry, episode = self._ledger.memory.entry(key), await self._ledger.episode(key)
        scorer = scorer or scorer_of(episode, self._model)
        await self.of(key, episode, scorer)
        version, prepared = entry.prepared[scorer]
        if prepared.labels and prepared.byte_count <= _MAX_SHARED_BYTES:
            data = await asyncio.to_thread(prepared.to_bytes)
            await self._ledger.store.put_prepared(key, version, self._stored_name(scorer), data)

    async def _load(self, key: Key, episode: Episode, scorer: str) -> tuple[str, PreparedEpisode]:
        async def prepare(roster: Roster) -> tuple[str, PreparedEpisode]:
            known = self._ledger.memory.entry(key).prepared.get(scorer)
            if known and known[0] == roster.episode.version:
                return known
            examples = await self._features.examples(key, roster)
            prepared = await asyncio.to_thread(self._model.prepare, scorer, examples)
            self.share_when_settled(key, scorer)
            return roster.episode.version, prepared

        stored = await self._ledger.store.prepared(key, episode.version, self._stored_name(scorer))
        if stored is None:
            return await self._ledger.with_roster(key, prepare)
        prepared = await asyncio.to_thread(PreparedEpisode.from_bytes, stored, self._model.device)
        return episode.version, prepared

    def _stored_name(self, scorer: str) -> str:
        return f"{_RELEASE}:{self._model.digest}:{scorer}"
