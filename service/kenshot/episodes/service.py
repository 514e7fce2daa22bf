"""The use cases, wired to a model and a store, and the maintenance that runs beside them."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import fields
from typing import Self

from kenshot import metrics
from kenshot.episodes.catalogue import Catalogue
from kenshot.episodes.changes import Changes
from kenshot.episodes.classification import Classification
from kenshot.episodes.descriptions import Descriptions
from kenshot.episodes.detectors import DetectorCache
from kenshot.episodes.enrolment import Enrolment
from kenshot.episodes.explaining import Explaining
from kenshot.episodes.features import Features
from kenshot.episodes.finding import Finding
from kenshot.episodes.history import History, Recorder
from kenshot.episodes.intake import Intake
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import Cache, Repository
from kenshot.episodes.review import Review
from kenshot.episodes.rules import Rules
from kenshot.episodes.samples import Samples
from kenshot.episodes.text_half import TextHalf
from kenshot.episodes.writing import Writer
from kenshot.errors import KenshotError
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.settings import Settings
from kenshot.stores import open_store
from kenshot.stores.store import Store
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 5
_LAST_WRITES_SECONDS = 2


class Service:
    def __init__(
        self, settings: Settings, store: Store, encoder: Encoder, model: Model, callers_wait: bool
    ) -> None:
        self.manifest = model.manifest
        self._encoder = encoder
        self._store = store
        self._cache = cache = Cache(settings.memory_cache_bytes)
        self._repository = repository = Repository(store, cache)
        text = TextHalf(spec, callers_wait) if (spec := model.manifest.text) else None
        descriptions = Descriptions(store, cache, model, text)
        self._features = features = Features(repository, store, cache, encoder, descriptions)
        self._prepared = prepared = PreparedCache(repository, store, cache, features, model)
        rules = Rules(repository, model, settings)
        writer = Writer(repository, rules, model)
        self.catalogue = Catalogue(repository, writer, model)
        self.changes = Changes(repository, writer)
        self._recorder = recorder = Recorder(repository)
        intake = Intake(
            repository, features, descriptions, encoder, model, settings.max_picture_bytes
        )
        self.enrolment = Enrolment(repository, writer, rules, intake, model)
        self.history = History(repository, writer, recorder, self.enrolment)
        self.classification = Classification(
            repository, prepared, features, encoder, model, recorder
        )
        self.explaining = Explaining(repository, self.classification, features, encoder)
        detectors = DetectorCache(repository, cache, features, encoder, model.manifest)
        self.finding = Finding(repository, prepared, detectors, self.classification, encoder, model)
        self.review = Review(repository, writer, features, encoder, model)
        self.samples = Samples(
            repository, writer, prepared, features, self.classification, self.review, model
        )

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls, settings: Settings, encoder_class: type[Encoder] = Encoder, callers_wait: bool = False
    ) -> AsyncIterator[Self]:
        """The store is opened first, so that a wrong address is told before a model is fetched.

        It is upgraded last, so that a start that fails leaves it to the older release.

        callers_wait: for the text half while it is fetched, in place of being told to come back
        """
        async with open_store(settings) as store:
            encoder, model = load_model(settings, encoder_class)
            async with encoder.running():
                service = cls(settings, store, encoder, model, callers_wait)
                await store.upgrade()
                async with service._maintenance():
                    yield service

    async def check(self) -> list[str]:
        """Raises unless it can answer, and returns the ways in which the store risks data."""
        await self._encoder.check()
        return await self._store.check()

    async def watch_device(self) -> None:
        """Raises once a GPU has failed for good. On a CPU there is nothing to watch."""
        if self._encoder.gpu:
            await self._encoder.gpu.watch()

    def describe(self) -> dict[str, str]:
        placement = self._encoder.placement
        return {
            "model": self.manifest.name,
            "device": placement.device,
            "runtime": placement.runtime,
            "precision": placement.precision,
            "store": self._store.name,
        }

    @contextlib.asynccontextmanager
    async def _maintenance(self) -> AsyncIterator[None]:
        metrics.SERVICE.info(self.describe())
        metrics.QUEUE_DEPTH.set_function(lambda: self._encoder.pool.waiting)
        metrics.WORKERS_REPLACED.set_function(lambda: self._encoder.pool.replaced)
        metrics.CACHE_BYTES.set_function(lambda: self._cache.byte_count)
        jobs = self._keep_sweeping(), self._features.catch_up(), self._prepared.keep_sharing()
        tasks = [asyncio.create_task(job) for job in (*jobs, self._recorder.keep_writing())]
        try:
            yield
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._recorder.flush(), _LAST_WRITES_SECONDS)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _keep_sweeping(self) -> None:
        reported: list[str] = []
        while True:
            try:
                with contextlib.suppress(KenshotError):  # The check says why.
                    await self._repository.sweep()
                    await self._store.scrub()
                risks = await self._store.check()
            except KenshotError as error:
                risks = [error.detail]
            metrics.STORE_RISKS.set(len(risks))
            for risk in set(risks) - set(reported):
                log.warning(risk)
            reported = risks
            await asyncio.sleep(_SWEEP_SECONDS)


def load_model(settings: Settings, encoder_class: type[Encoder]) -> tuple[Encoder, Model]:
    manifest = Manifest.find(settings.model)
    options = {option.name: getattr(settings, option.name) for option in fields(EncoderOptions)}
    encoder = encoder_class(manifest.encoders, EncoderOptions(**options))
    model = Model.load(manifest, encoder.placement.device)
    model.warm_up()
    return encoder, model
