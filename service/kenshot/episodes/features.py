"""The features of stored supports: from memory, else from the store, else from their copies."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from kenshot.episodes.repository import Repository
from kenshot.episodes.snapshot import Snapshot
from kenshot.errors import StoreFullError
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.stores.store import Key, Support
from kenshot.tagging.model import Examples

T = TypeVar("T")

# As many as the store can move without stalling anyone.
COPIES_AT_ONCE = 32
_FEATURES_AT_ONCE = 512
_STORED_TYPE = "<f4"
_PATCH_SHARE_OF_MEMORY = 0.25


class Features:
    def __init__(self, repository: Repository, encoder: Encoder) -> None:
        self._repository = repository
        self._encoder = encoder
        self._fingerprint = encoder.spec.fingerprint

    async def examples(self, key: Key, snapshot: Snapshot) -> Examples:
        """For use within `Repository.with_snapshot`, as are the other methods."""
        entry, supports = self._repository.memory.entry(key), snapshot.in_order()
        async with entry.encoding:
            missing = [support for support in supports if support.copy_id not in entry.features]
            for piece in pieces(missing, _FEATURES_AT_ONCE):
                entry.features.update(await self._load(key, piece))
            known = entry.features = {s.copy_id: entry.features[s.copy_id] for s in supports}
        self._repository.memory.keep(key, entry)
        shape = len(supports), len(self._encoder.spec.support_views), self._encoder.spec.embed_dim
        stacked = await asyncio.to_thread(np.array, list(known.values()), np.float32)
        ids, labels = [support.id for support in supports], [support.label for support in supports]
        return Examples(ids, labels, stacked.reshape(shape))

    async def complete(self, key: Key, snapshot: Snapshot) -> None:
        """Sees that the store has this encoder's features of every support."""
        for piece in pieces(snapshot.in_order(), _FEATURES_AT_ONCE):
            async with self._repository.memory.entry(key).encoding:
                await self._load(key, piece)

    async def patches(self, key: Key, support: Support) -> Floats:
        memory = self._repository.memory
        entry = memory.entry(key)
        if (patches := entry.patches.pop(support.copy_id, None)) is None:
            (copy,) = await self._repository.copies(key, [support])
            patches = (await self.encode_with_patches(copy)).patches.copy()  # Apart from its batch.
        entry.patches[support.copy_id] = patches
        while len(entry.patches) * patches.nbytes > memory.byte_limit * _PATCH_SHARE_OF_MEMORY:
            entry.patches.popitem(last=False)
        memory.keep(key, entry)
        return patches

    async def encode_with_patches(self, copy: bytes) -> Encoding:
        return await self._encoder.encode(Picture.of_bytes("copy", copy), patches=True)

    async def encode(self, copy: bytes) -> bytes:
        """A copy's features as they are stored."""
        return (await self._encoder.encode_support(copy)).astype(_STORED_TYPE).tobytes()

    async def _load(self, key: Key, supports: Sequence[Support]) -> dict[str, Floats]:
        store, copy_ids = self._repository.store, [support.copy_id for support in supports]
        stored = await store.features(key, self._fingerprint, copy_ids)
        found = {copy_id: data for copy_id, data in zip(copy_ids, stored, strict=True) if data}
        missing = [support for support in supports if support.copy_id not in found]
        # Saved piece by piece, so that an interruption loses little.
        for piece in pieces(missing, COPIES_AT_ONCE):
            encoded = await self._encoder.map(
                self.encode, await self._repository.copies(key, piece)
            )
            added = {support.copy_id: data for support, data in zip(piece, encoded, strict=True)}
            with contextlib.suppress(StoreFullError):  # They are only a cache.
                await store.add_features(key, self._fingerprint, added)
            found |= added
        return {copy_id: np.frombuffer(data, _STORED_TYPE) for copy_id, data in found.items()}


def pieces(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
