"""How well an episode works, choosing its threshold, and what to label next."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from kenshot.episodes.enrolment import all_or_none, label_of
from kenshot.episodes.features import Features
from kenshot.episodes.options import scorer_of, with_crop
from kenshot.episodes.repository import Repository, require_same
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import Change, Episode, Key, Sample, Snapshot
from kenshot.tagging.examples import Examples
from kenshot.tagging.model import Model
from kenshot.tagging.report import Report, report
from kenshot.tagging.tuning import Target, Tuning, Validation, tune
from kenshot.tagging.usefulness import most_useful

T = TypeVar("T")


@dataclass
class _Turns:
    """A namespace's reviews take turns: each holds all of an episode's features, and a core."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    """It goes on with the work of a client that has gone, after the lock has passed on."""


@dataclass
class Review:
    _repository: Repository
    _features: Features
    _encoder: Encoder
    _model: Model

    def __post_init__(self) -> None:
        self._turns: defaultdict[str, _Turns] = defaultdict(_Turns)

    async def report(self, key: Key, threshold: float | None, scorer: str | None) -> Report:
        eta = (await self._repository.episode(key)).threshold if threshold is None else threshold
        return await self._study(key, scorer, functools.partial(report, threshold=eta))

    async def tune(
        self,
        key: Key,
        target: Target,
        pictures: Sequence[Picture],
        scorer: str | None,
        apply: bool,
        episode: Episode | None = None,
    ) -> Tuning:
        """From the labelled pictures, or from the supports alone if there are none."""
        episode = episode or await self._repository.episode(key)
        labels = [label_of(picture) for picture in pictures]
        encode = functools.partial(self._encoder.encode_query, urgent=False)
        pictures = [with_crop(picture, episode) for picture in pictures]
        queries = await all_or_none(self._encoder, encode, pictures)
        read = functools.partial(self._features.patches_of, urgent=False)
        validation = Validation(labels, queries, self._features.reader(pictures, read))
        study = functools.partial(tune, target=target, validation=validation)
        tuning = await self._study(key, scorer, study)

        def plan(snapshot: Snapshot) -> Change:
            """Saves the threshold with the scorer that it was chosen for."""
            require_same(episode, snapshot.episode)
            is_same = scorer_of(snapshot.episode, self._model) == tuning.scorer
            scorer = snapshot.episode.scorer if is_same else tuning.scorer
            return snapshot.change(threshold=tuning.threshold, scorer=scorer)

        if apply and tuning.threshold is not None:
            await self._repository.edit(key, plan)
            tuning.applied = True
        return tuning

    async def most_useful(self, key: Key, count: int) -> list[Sample]:
        """The samples whose label would help most, the best first."""

        async def attempt(snapshot: Snapshot) -> list[Sample]:
            episode, samples = snapshot.episode, list(snapshot.samples.values())
            scorer = scorer_of(episode, self._model)
            examples = await self._features.examples(key, snapshot, scorer)
            arguments = scorer, examples, episode.threshold
            rows = await self._in_thread(key, lambda: most_useful(self._model, *arguments, count))
            return [samples[row] for row in rows]

        return await self._in_turn(key, attempt)

    async def _study(
        self, key: Key, scorer: str | None, study: Callable[[Model, str, Examples], T]
    ) -> T:
        async def attempt(snapshot: Snapshot) -> T:
            name = scorer_of(snapshot.episode, self._model) if scorer is None else scorer
            self._model.scorer(name)
            examples = await self._features.examples(key, snapshot, name)
            return await self._in_thread(key, lambda: study(self._model, name, examples))

        return await self._in_turn(key, attempt)

    async def _in_turn(self, key: Key, work: Callable[[Snapshot], Awaitable[T]]) -> T:
        async with self._turns[key.namespace].lock:
            return await self._repository.with_snapshot(key, work)

    async def _in_thread(self, key: Key, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._turns[key.namespace].thread.submit(work))
