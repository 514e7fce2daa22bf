"""The use cases, wired to a model and a store."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import fields
from typing import Self

import numpy as np

from kenshot import metrics
from kenshot.episodes.cache import Memory
from kenshot.episodes.catalogue import Catalogue
from kenshot.episodes.classification import Classification
from kenshot.episodes.enrolment import Enrolment
from kenshot.episodes.explaining import Explaining
from kenshot.episodes.features import Features
from kenshot.episodes.maintenance import catch_up, keep_sweeping
from kenshot.episodes.prepared import Prototypes
from kenshot.episodes.repository import Repository
from kenshot.episodes.review import Review
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.settings import Settings
from kenshot.stores.sqlite import SqliteStore
from kenshot.stores.store import Store
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Examples, Model


class Service:
    def __init__(self, settings: Settings, store: Store, encoder: Encoder, model: Model) -> None:
        self.encoder = encoder
        self.model = model
        self.repository = repository = Repository(store, Memory(settings.memory_cache_bytes))
        self._features = features = Features(repository, encoder)
        self._prototypes = prototypes = Prototypes(repository, features, model)
        repository.on_change = prototypes.share_when_settled
        self.catalogue = Catalogue(repository, model)
        self.enrolment = Enrolment(repository, features, encoder, model, settings.max_supports)
        self.classification = Classification(repository, prototypes, features, encoder, model)
        self.explaining = Explaining(repository, self.classification, features, encoder)
        self.review = Review(repository, features, encoder, model)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator[Self]:
        """The store comes first, so that a wrong address is told before a model is fetched."""
        async with open_store(settings) as store:
            encoder, model = load_model(settings)
            async with encoder.running():
                service = cls(settings, store, encoder, model)
                service._publish_metrics()
                async with service._upkeep():
                    yield service

    async def check(self) -> list[str]:
        """Raises unless it can answer, and returns the ways in which the store risks data."""
        await self.encoder.check()
        return await self.repository.store.check()

    def describe(self) -> dict[str, str]:
        placement = self.encoder.placement
        return {
            "model": self.model.manifest.name,
            "device": placement.device,
            "runtime": placement.runtime,
            "precision": placement.precision,
            "store": self.repository.store.name,
        }

    def _publish_metrics(self) -> None:
        metrics.SERVICE.info(self.describe())
        metrics.QUEUE_DEPTH.set_function(lambda: self.encoder.pool.waiting)
        metrics.WORKERS_REPLACED.set_function(lambda: self.encoder.pool.replaced)
        metrics.CACHE_BYTES.set_function(lambda: self.repository.memory.byte_count)

    @contextlib.asynccontextmanager
    async def _upkeep(self) -> AsyncIterator[None]:
        tasks = [
            asyncio.create_task(keep_sweeping(self.repository)),
            asyncio.create_task(catch_up(self.repository, self._features)),
            asyncio.create_task(self._prototypes.keep_sharing()),
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


def open_store(settings: Settings) -> AbstractAsyncContextManager[Store]:
    if settings.redis_url is None:
        return SqliteStore.open(settings.data_dir)
    from kenshot.stores.redis import RedisStore

    return RedisStore.open(settings.redis_url.get_secret_value())


def load_model(settings: Settings) -> tuple[Encoder, Model]:
    manifest = Manifest.find(settings.model)
    options = {option.name: getattr(settings, option.name) for option in fields(EncoderOptions)}
    encoder = Encoder(manifest.encoder, EncoderOptions(**options))
    model = Model.load(manifest, encoder.placement.device)
    _warm_up(model)
    return encoder, model


def _warm_up(model: Model) -> None:
    """Torch loads its CUDA solvers on first use, and fails if two threads come at once."""
    spec = model.manifest.encoder
    shape = 4, len(spec.support_views), spec.embed_dim
    features = np.random.default_rng(0).standard_normal(shape, np.float32)
    query = Encoding(features[0, 0], np.empty((0, 0), np.float32))
    for name, scorer in model.scorers.items():
        prepared = model.prepare(name, Examples(list("abcd"), list("aabb"), features))
        if not scorer.aligns:
            model.answer(prepared, [query])
