"""An episode's detectors: from the cache, else made from its supports' copies."""

import asyncio
import functools
from dataclasses import dataclass

from kenshot.episodes.features import Features
from kenshot.episodes.repository import Cache, Repository
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import Episode, Key, Snapshot, Support
from kenshot.tagging.answers import UNKNOWN
from kenshot.tagging.detectors import Assignment, Detectors
from kenshot.tagging.finder import Finder
from kenshot.tagging.manifest import Manifest


@dataclass
class DetectorCache:
    _repository: Repository
    _cache: Cache
    _features: Features
    _encoder: Encoder
    _manifest: Manifest

    @functools.cached_property
    def finder(self) -> Finder:
        """Raises if the model has none."""
        return Finder.load(self._manifest)

    async def get(self, key: Key, episode: Episode) -> Detectors | None:
        """At the episode's version, or at a later one. None if it has no labels."""
        entry = self._cache.entry(key)

        async def make(snapshot: Snapshot) -> None:
            entry.detectors = await self._make(key, snapshot)
            entry.detectors_version = snapshot.episode.content_version
            self._cache.keep(key, entry)

        async with entry.making_detectors:
            if entry.detectors_version != episode.content_version:
                await self._repository.with_snapshot(key, make)
            return entry.detectors

    async def _make(self, key: Key, snapshot: Snapshot) -> Detectors | None:
        """Each subject is kept as it comes, so a client that gives up has not worked in vain."""
        subjects = self._cache.entry(key).subjects

        async def add_subject(support: Support) -> None:
            (copy,) = await self._repository.copies(key, [support])
            picture = Picture.of_bytes("copy", copy)
            encoding = await self._encoder.encode(picture, patches=True, urgent=False)
            subjects[support.copy_id] = await asyncio.to_thread(
                self.finder.space.template, copy, encoding.patches, support.crop is not None
            )

        if not (supports := [each for each in snapshot.supports.values() if each.label != UNKNOWN]):
            return None
        features = await self._features.of(key, snapshot, supports)
        assignment = await asyncio.to_thread(
            Assignment.of, [each.label for each in supports], features[:, 0]
        )
        chosen = {row: supports[row] for own in assignment.supports.values() for row in own}
        for unused in subjects.keys() - {each.copy_id for each in chosen.values()}:
            del subjects[unused]
        missing = [each for each in chosen.values() if each.copy_id not in subjects]
        await self._encoder.map(add_subject, missing)
        templates = {row: subjects[each.copy_id] for row, each in chosen.items()}
        return await asyncio.to_thread(assignment.detectors, templates)
