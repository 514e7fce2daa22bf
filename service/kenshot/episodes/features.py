"""The features of stored pictures: from the cache, else from the store, else from their copies."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
import itertools
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from kenshot.episodes.checksums import with_checksum, without_checksum
from kenshot.episodes.descriptions import Descriptions
from kenshot.episodes.repository import Cache, Repository
from kenshot.errors import BadPictureError, KenshotError, NotFoundError, StoreFullError
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.runtime.spec import EncoderSpec
from kenshot.stores.store import (
    COPIES_AT_ONCE,
    Key,
    Member,
    Snapshot,
    Store,
    damaged,
    pieces,
)
from kenshot.tagging.examples import Examples, PatchReader

T = TypeVar("T")

log = logging.getLogger(__name__)

_FEATURES_AT_ONCE = 512
_STORED_TYPE = np.dtype("<f4")
_PATCH_SHARE_OF_CACHE = 0.25
_LOOP_CHECK_SECONDS = 1.0


@dataclass
class Features:
    """Methods that take a snapshot or a member are for use within `Repository.with_snapshot`."""

    _repository: Repository
    _store: Store
    _cache: Cache
    _encoder: Encoder
    _descriptions: Descriptions

    async def examples(self, key: Key, snapshot: Snapshot, scorer: str) -> Examples:
        """Raises if the scorer cannot use them."""
        descriptions = await self._descriptions.of(key, snapshot, scorer)
        supports = list(snapshot.supports.values())
        features = await self.of(key, snapshot, supports)
        samples = await self.of(key, snapshot, list(snapshot.samples.values()))
        patches = self.reader(supports, functools.partial(self.patches, key, urgent=False))
        ids, labels = [s.id for s in supports], [s.label for s in supports]
        examples = Examples(ids, labels, features, samples, patches)
        return replace(
            examples, descriptions=descriptions, multi_label=snapshot.episode.multi_label
        )

    async def of(self, key: Key, snapshot: Snapshot, members: Sequence[Member]) -> Floats:
        """result: (members, views, features), with the encoders' features side by side"""
        specs = self._encoder.specs
        kept = {member.copy_id for member in snapshot.members.values()}
        rows = [await self._rows(key, spec, members, kept) for spec in specs]
        return await asyncio.to_thread(_side_by_side, specs, rows)

    async def patches(self, key: Key, member: Member, size: int, urgent: bool = True) -> Floats:
        entry, limit = self._cache.entry(key), self._cache.byte_limit * _PATCH_SHARE_OF_CACHE
        if (patches := entry.patches.pop((member.copy_id, size), None)) is None:
            (copy,) = await self._repository.copies(key, [member])
            patches = await self.patches_of(Picture.of_bytes("copy", copy), size, urgent)
        entry.patches[member.copy_id, size] = patches
        while entry.patch_bytes > limit:
            entry.patches.popitem(last=False)
        self._cache.keep(key, entry)
        return patches

    async def patches_of(self, picture: Picture, size: int, urgent: bool = True) -> Floats:
        return await self._encoder.patches(picture, size, urgent)

    def reader(
        self, items: Sequence[T], read: Callable[[T, int], Awaitable[Floats]]
    ) -> PatchReader:
        """For a thread that is not in the loop's own pool, which the reading may need."""
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()

        def wait_for(rows: Sequence[int], size: int) -> list[Floats]:
            work = self._encoder.map(lambda row: read(items[row], size), rows)
            future = context.run(asyncio.run_coroutine_threadsafe, work, loop)
            while not (future.done() or loop.is_closed()):  # A closed loop would never say.
                concurrent.futures.wait([future], _LOOP_CHECK_SECONDS)
            return future.result(0)

        return wait_for

    async def encode_with_patches(self, copy: bytes) -> Encoding:
        return await self._encoder.encode(Picture.of_bytes("copy", copy), patches=True)

    async def encode(self, copy: bytes) -> dict[str, bytes]:
        """A copy's features as they are stored, by fingerprint."""
        return {spec.fingerprint: await self._encode(spec, copy) for spec in self._encoder.specs}

    async def catch_up(self) -> None:
        """Encodes what was enrolled under another model, ahead of its queries."""

        async def complete(key: Key, snapshot: Snapshot) -> None:
            entry = self._cache.entry(key)
            for piece in pieces(list(snapshot.members.values()), _FEATURES_AT_ONCE):
                for spec in self._encoder.specs:
                    async with entry.encoding:
                        known = entry.features.get(spec.fingerprint, {})  # A query came first.
                        await self._load(key, spec, [m for m in piece if m.copy_id not in known])
            await self._descriptions.catch_up(key, snapshot)

        with contextlib.suppress(KenshotError):  # Then a query encodes what its episode lacks.
            for key in await self._store.keys():
                try:
                    with contextlib.suppress(NotFoundError):
                        await self._repository.with_snapshot(key, functools.partial(complete, key))
                except KenshotError as error:
                    log.warning("The episode %s could not be encoded: %s", key, error)

    async def _rows(
        self, key: Key, spec: EncoderSpec, members: Sequence[Member], kept: set[str]
    ) -> list[Floats]:
        """kept: the ids of the episode's copies. The cache drops any other."""
        entry = self._cache.entry(key)
        async with entry.encoding:
            known = entry.features.setdefault(spec.fingerprint, {})
            for piece in pieces([m for m in members if m.copy_id not in known], _FEATURES_AT_ONCE):
                known.update(await self._load(key, spec, piece))
            rows = [known[member.copy_id] for member in members]
            for gone in known.keys() - kept:
                del known[gone]
        self._cache.keep(key, entry)
        return rows

    async def _load(
        self, key: Key, spec: EncoderSpec, members: Sequence[Member]
    ) -> dict[str, Floats]:
        copy_ids, count = [member.copy_id for member in members], _value_count(spec)
        rows = await self._store.features(key, spec.fingerprint, copy_ids)
        stored = {c: data for c, data in zip(copy_ids, rows, strict=True) if data is not None}
        sound = {copy_id: data for copy_id, data in stored.items() if _is_sound(data, count)}
        if has_damage := len(sound) < len(stored):
            log.warning("Cached features of the episode %s are damaged, and are made again.", key)
        # Saved piece by piece, so that an interruption loses little.
        for piece in pieces([m for m in members if m.copy_id not in sound], COPIES_AT_ONCE):
            copies = await self._repository.copies(key, piece)
            try:
                encoded = await self._encoder.map(functools.partial(self._encode, spec), copies)
            except BadPictureError as error:
                raise damaged(key.id) from error
            added = {member.copy_id: data for member, data in zip(piece, encoded, strict=True)}
            with contextlib.suppress(StoreFullError):  # They are only a cache.
                await self._store.add_features(key, spec.fingerprint, added, overwrite=has_damage)
            sound |= added
        return {copy_id: _values(data, count) for copy_id, data in sound.items()}

    async def _encode(self, spec: EncoderSpec, copy: bytes) -> bytes:
        features = await self._encoder.encode_support(copy, spec)
        return with_checksum(features.astype(_STORED_TYPE).tobytes())


def _side_by_side(specs: Sequence[EncoderSpec], by_spec: Sequence[Sequence[Floats]]) -> Floats:
    """In one copy, since a large episode's take tens of megabytes."""
    views, width = len(specs[0].support_views), sum(spec.feature_dim for spec in specs)
    if views > 1:
        by_view = ([row.reshape(views, -1) for row in rows] for rows in by_spec)
        by_spec = [[view for row in rows for view in row] for rows in by_view]
    parts = itertools.chain.from_iterable(zip(*by_spec, strict=True))
    return np.concatenate([np.empty(0, np.float32), *parts]).reshape(-1, views, width)


def _value_count(spec: EncoderSpec) -> int:
    return len(spec.support_views) * spec.feature_dim


def _is_sound(stored: bytes, count: int) -> bool:
    size = count * _STORED_TYPE.itemsize
    if len(stored) == size:  # Format 1 has no checksum.
        values = _values(stored, count)
        return bool(values.any() and np.isfinite(values).all())
    return len(without_checksum(stored) or b"") == size


def _values(stored: bytes, count: int) -> Floats:
    return np.frombuffer(stored, _STORED_TYPE, count)
