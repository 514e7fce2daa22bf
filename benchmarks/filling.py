"""Fills a store directly, since enrolling thousands of photos would take minutes.

The features are random. Times do not depend on their values.
"""

import secrets
import time

import numpy as np

from kenshot.episodes.checksums import with_checksum
from kenshot.settings import Settings
from kenshot.stores import open_store
from kenshot.stores.store import Key, PastQuery, Sample, Staged, Support, pieces
from kenshot.tagging.manifest import Manifest
from tests.stores.records import blank

SHOTS = 3
_RESULT = {"id": "0", "label": "unknown", "unknown_score": 0.9, "candidates": []}


async def fill(settings: Settings, copy: bytes, **episodes: dict[str, int]) -> None:
    """episodes: by id, how many `labels`, `samples` and past `queries` each is to have"""
    specs, random = Manifest.find(settings.model).encoders, np.random.default_rng(0)

    def features() -> dict[str, bytes]:
        drawn = {}
        for spec in specs:
            values = random.standard_normal((len(spec.support_views), spec.feature_dim), np.float32)
            values[:, spec.embed_dim :] = abs(values[:, spec.embed_dim :]) / 10  # The palette.
            drawn[spec.fingerprint] = with_checksum(values.tobytes())
        return drawn

    async def add(key: Key, labels: int = 0, samples: int = 0, queries: int = 0) -> None:
        new, now = secrets.token_hex, time.time()
        members = [
            *(
                Support(f"s{n}", f"label {n // SHOTS}", None, new(32), None, new(12))
                for n in range(SHOTS * labels)
            ),
            *(Sample(f"u{n}", None, new(32), None, new(12), now) for n in range(samples)),
        ]
        for piece in pieces(members, 200):
            await store.stage(key, [Staged(member.copy_id, copy, features()) for member in piece])
        await store.commit(key, change := blank(key).change(members, keep_queries=queries))
        past = [
            PastQuery(f"{n:016x}", now, None, new(32), None, 0.5, _RESULT) for n in range(queries)
        ]
        for piece in pieces(past, 200):
            await store.add_history(key, change.episode, [(query, copy) for query in piece])

    async with open_store(settings) as store:
        for name, counts in episodes.items():
            await add(Key("default", name), **counts)
