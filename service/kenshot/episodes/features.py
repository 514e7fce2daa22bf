"""The features of stored supports: from the cache, else from the store, else from their copies."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from kenshot.episodes.repository import Cache, Repository
from kenshot.errors import KenshotError, NotFoundError, StoreFullError
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.runtime.spec import EncoderSpec
from kenshot.stores.store import Key, Snapshot, Store, Support
from kenshot.tagging.model import Examples

T = TypeVar("T")
log = logging.getLogger(__name__)

# As many as the store can move without stalling anyone.
COPIES_AT_ONCE = 32
_FEATURES_AT_ONCE = 512
_STORED_TYPE = "<f4"
_PATCH_SHARE_OF_CACHE = 0.25


@dataclass
class Features:
    """Methods that take a snapshot or a support are for use within `Repository.with_snapshot`."""

    _repository: Repository
    _store: Store
    _cache: Cache
    _encoder: Encoder

    async def examples(self, key: Key, snapshot: Snapshot) -> Examples:
        supports = snapshot.in_order()
        parts = [await self._stacked(key, spec, supports) for spec in self._encoder.specs]
        features = await asyncio.to_thread(np.concatenate, parts, -1)
        return Examples([s.id for s in supports], [s.label for s in supports], features)

    async def patches(self, key: Key, support: Support) -> Floats:
        entry, limit = self._cache.entry(key), self._cache.byte_limit * _PATCH_SHARE_OF_CACHE
        if (patches := entry.patches.pop(support.copy_id, None)) is None:
            (copy,) = await self._repository.copies(key, [support])
            patches = (await self.encode_with_patches(copy)).patches.copy()  # Apart from its batch.
        entry.patches[support.copy_id] = patches
        while len(entry.patches) * patches.nbytes > limit:
            entry.patches.popitem(last=False)
        self._cache.keep(key, entry)
        return patches

    async def encode_with_patches(self, copy: bytes) -> Encoding:
        return await self._encoder.encode(Picture.of_bytes("copy", copy), patches=True)

    async def encode(self, copy: bytes) -> dict[str, bytes]:
        """A copy's features as they are stored, by fingerprint."""
        return {spec.fingerprint: await self._encode(spec, copy) for spec in self._encoder.specs}

    async def catch_up(self) -> None:
        """Encodes the supports that were enrolled under another model, ahead of their queries."""

        async def complete(key: Key, snapshot: Snapshot) -> None:
            for piece in pieces(snapshot.in_order(), _FEATURES_AT_ONCE):
                for spec in self._encoder.specs:
                    async with self._cache.entry(key).encoding:
                        await self._load(key, spec, piece)

        with contextlib.suppress(KenshotError):  # Then a query encodes what its episode lacks.
            for key in await self._store.keys():
                try:
                    with contextlib.suppress(NotFoundError):
                        await self._repository.with_snapshot(key, functools.partial(complete, key))
                except KenshotError as error:
                    log.warning("The episode %s could not be encoded: %s", key, error)

    async def _stacked(self, key: Key, spec: EncoderSpec, supports: Sequence[Support]) -> Floats:
        """result: (supports, views, embed_dim)"""
        entry = self._cache.entry(key)
        async with entry.encoding:
            known = entry.features.setdefault(spec.fingerprint, {})
            for piece in pieces([s for s in supports if s.copy_id not in known], _FEATURES_AT_ONCE):
                known.update(await self._load(key, spec, piece))
            rows = [known[support.copy_id] for support in supports]
            entry.features[spec.fingerprint] = {s.copy_id: known[s.copy_id] for s in supports}
        self._cache.keep(key, entry)
        stacked = await asyncio.to_thread(np.array, rows, np.float32)
        return stacked.reshape(len(supports), len(spec.support_views), spec.embed_dim)

    async def _load(
        self, key: Key, spec: EncoderSpec, supports: Sequence[Support]
    ) -> dict[str, Floats]:
        fingerprint, copy_ids = spec.fingerprint, [support.copy_id for support in supports]
        stored = await self._store.features(key, fingerprint, copy_ids)
        found = {copy_id: data for copy_id, data in zip(copy_ids, stored, strict=True) if data}
        # Saved piece by piece, so that an interruption loses little.
        for piece in pieces([s for s in supports if s.copy_id not in found], COPIES_AT_ONCE):
            copies = await self._repository.copies(key, piece)
            encoded = await self._encoder.map(functools.partial(self._encode, spec), copies)
            added = {support.copy_id: data for support, data in zip(piece, encoded, strict=True)}
            with contextlib.suppress(StoreFullError):  # They are only a cache.
                await self._store.add_features(key, fingerprint, added)
            found |= added
        return {copy_id: np.frombuffer(data, _STORED_TYPE) for copy_id, data in found.items()}

    async def _encode(self, spec: EncoderSpec, copy: bytes) -> bytes:
        return (await self._encoder.encode_support(copy, spec)).astype(_STORED_TYPE).tobytes()


def pieces(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
