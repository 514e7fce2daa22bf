"""The embeddings of descriptions: from the cache, else from the store, else from the text half."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kenshot.episodes.checksums import with_checksum, without_checksum
from kenshot.episodes.options import require_words
from kenshot.episodes.repository import Cache
from kenshot.episodes.text_half import TextHalf
from kenshot.errors import StoreFullError
from kenshot.runtime.encoding import Floats
from kenshot.stores.store import Key, Snapshot, Store, pieces, texts_by_copy
from kenshot.tagging.model import Model

# Each call of the text half has to load it, and makes other callers wait.
EMBEDDED_AT_ONCE = 256
_STORED_TYPE = np.dtype("<f4")


@dataclass
class Descriptions:
    _store: Store
    _cache: Cache
    _model: Model
    _text: TextHalf | None

    async def of(self, key: Key, snapshot: Snapshot, scorer: str) -> dict[str, Floats]:
        """By label, for those that have any: (descriptions, width). In one order on any store."""
        if not (texts := texts_by_copy(snapshot.label_records.values())):
            return {}
        text, entry = self._text_for(scorer), self._cache.entry(key)
        async with entry.encoding:
            cached = entry.features.get(text.fingerprint, {})
            known = {copy_id: cached[copy_id] for copy_id in texts if copy_id in cached}
            known |= await self._load(key, text, {c: t for c, t in texts.items() if c not in known})
            entry.features[text.fingerprint] = known
        self._cache.keep(key, entry)
        return {
            record.label: np.array([known[copy_id] for copy_id in record.descriptions.values()])
            for _, record in sorted(snapshot.label_records.items())
            if record.descriptions
        }

    async def check(self, texts: Sequence[str], scorer: str) -> None:
        """Raises unless they can be embedded now, and the scorer can use them."""
        await self._text_for(scorer).check(texts)

    async def encode(self, texts: Sequence[str], scorer: str) -> list[dict[str, bytes]]:
        """Each text's features as they are stored, by fingerprint."""
        text = self._text_for(scorer)
        return [{text.fingerprint: _to_stored(row)} for row in await text.embed(texts)]

    async def catch_up(self, key: Key, snapshot: Snapshot) -> None:
        """Embeds those that were written under another model."""
        if not (text := self._text):
            return
        texts = texts_by_copy(snapshot.label_records.values())
        if len(await self._stored(key, text, list(texts))) < len(texts):
            await text.require_fetched(wait=True)
            async with self._cache.entry(key).encoding:
                await self._load(key, text, texts)

    def _text_for(self, scorer: str) -> TextHalf:
        require_words(self._model, scorer)
        assert self._text
        return self._text

    async def _load(self, key: Key, text: TextHalf, texts: Mapping[str, str]) -> dict[str, Floats]:
        found = await self._stored(key, text, list(texts))
        # Saved piece by piece, so that an interruption loses little.
        for piece in pieces([c for c in texts if c not in found], EMBEDDED_AT_ONCE):
            rows = await text.embed([texts[copy_id] for copy_id in piece])
            found.update(zip(piece, rows, strict=True))
            added = {copy_id: _to_stored(found[copy_id]) for copy_id in piece}
            with contextlib.suppress(StoreFullError):  # They are only a cache.
                await self._store.add_features(key, text.fingerprint, added, overwrite=True)
        return found

    async def _stored(self, key: Key, text: TextHalf, copy_ids: Sequence[str]) -> dict[str, Floats]:
        """Without those that are missing or damaged."""
        found = {}
        for piece in pieces(copy_ids, EMBEDDED_AT_ONCE):
            rows = await self._store.features(key, text.fingerprint, piece)
            for copy_id, row in zip(piece, rows, strict=True):
                if row and (data := without_checksum(row)):
                    found[copy_id] = np.frombuffer(data, _STORED_TYPE)
        return found


def _to_stored(embedding: Floats) -> bytes:
    return with_checksum(embedding.astype(_STORED_TYPE).tobytes())
