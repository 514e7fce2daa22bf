"""How well an episode works, and choosing its threshold."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from kenshot.episodes.enrolment import all_or_none, label_of
from kenshot.episodes.features import Features
from kenshot.episodes.options import scorer_of, with_crop
from kenshot.episodes.repository import Repository
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import Change, Key, Snapshot
from kenshot.tagging.model import Examples, Model
from kenshot.tagging.report import Report, report
from kenshot.tagging.tuning import Target, Tuning, Validation, tune

T = TypeVar("T")


@dataclass
class Review:
    _repository: Repository
    _features: Features
    _encoder: Encoder
    _model: Model

    def __post_init__(self) -> None:
        # Reviews take turns: each holds all of an episode's features, and queries need the cores.
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)

    async def report(self, key: Key, threshold: float | None, scorer: str | None) -> Report:
        eta = (await self._repository.episode(key)).threshold if threshold is None else threshold
        return await self._study(key, scorer, functools.partial(report, threshold=eta))

    async def tune(
        self, key: Key, target: Target, pictures: Sequence[Picture], scorer: str | None, apply: bool
    ) -> Tuning:
        """From the labelled pictures, or from the supports alone if there are none."""
        episode = await self._repository.episode(key)
        labels = [label_of(picture) for picture in pictures]
        encode = functools.partial(self._encoder.encode_query, urgent=False)
        pictures = [with_crop(picture, episode) for picture in pictures]
        queries = await all_or_none(self._encoder, encode, pictures)
        study = functools.partial(tune, target=target, validation=Validation(labels, queries))
        tuning = await self._study(key, scorer, study)

        def plan(snapshot: Snapshot) -> Change:
            """Saves the threshold with the scorer that it was chosen for."""
            is_same = scorer_of(snapshot.episode, self._model) == tuning.scorer
            scorer = snapshot.episode.scorer if is_same else tuning.scorer
            return snapshot.change(threshold=tuning.threshold, scorer=scorer)

        if apply and tuning.threshold is not None:
            await self._repository.edit(key, plan)
            tuning.applied = True
        return tuning

    async def _study(
        self, key: Key, scorer: str | None, study: Callable[[Model, str, Examples], T]
    ) -> T:
        async def attempt(snapshot: Snapshot) -> T:
            name = scorer_of(snapshot.episode, self._model) if scorer is None else scorer
            self._model.scorer(name)
            examples = await self._features.examples(key, snapshot)
            work = self._thread.submit(study, self._model, name, examples)
            return await asyncio.wrap_future(work)

        async with self._turn:
            return await self._repository.with_snapshot(key, attempt)
