"""How well an episode works, choosing its threshold, and what to label next."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from kenshot.episodes.features import Features
from kenshot.episodes.intake import all_or_none, label_of
from kenshot.episodes.options import scorer_of, stored_crop, with_crop
from kenshot.episodes.repository import Repository, require_same
from kenshot.episodes.writing import Planned, Write, Writer
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding
from kenshot.schema import Version, Written
from kenshot.stores.store import Episode, Key, Sample, Snapshot
from kenshot.tagging import report, tuning
from kenshot.tagging.examples import Examples
from kenshot.tagging.leave_one_out import as_queries
from kenshot.tagging.model import Model
from kenshot.tagging.tuning import Target
from kenshot.tagging.usefulness import most_useful
from kenshot.tagging.validation import Validation

T = TypeVar("T")


class Report(report.Report):
    """How well an episode works, and what would improve it."""

    version: Version


class Tuning(Written, tuning.Tuning):
    """A threshold for the target, and what it should bring."""


@dataclass
class _Turns:
    """A namespace's reviews take turns: each holds all of an episode's features, and a core."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    """It goes on with the work of a client that has gone, after the lock has passed on."""


@dataclass
class Review:
    _repository: Repository
    _writer: Writer
    _features: Features
    _encoder: Encoder
    _model: Model

    def __post_init__(self) -> None:
        self._turns: defaultdict[str, _Turns] = defaultdict(_Turns)

    async def report(self, key: Key, threshold: float | None, scorer: str | None) -> Report:
        async def attempt(snapshot: Snapshot) -> Report:
            episode = snapshot.episode
            study = functools.partial(
                report.report,
                threshold=episode.threshold if threshold is None else threshold,
                validation=await self._stored_validation(key, snapshot),
            )
            found = await self._study(key, snapshot, scorer, study)
            return Report(**dict(found), version=episode.version)

        return await self._in_turn(key, attempt)

    async def tune(
        self,
        key: Key,
        target: Target,
        pictures: Sequence[Picture],
        scorer: str | None,
        apply: bool,
        episode: Episode | None = None,
    ) -> Tuning:
        """From those pictures, or else the episode's validation pictures, or else its supports."""
        episode = episode or await self._repository.episode(key)
        outline = [(picture.label, picture.size, stored_crop(picture.crop)) for picture in pictures]
        write = Write(key, "tune", Tuning, (vars(target), scorer, outline))
        if apply and (first := await self._writer.admit(write, episode)):
            return first
        sent = await self._sent_validation(episode, pictures) if pictures else None

        async def attempt(snapshot: Snapshot) -> Tuning:
            validation = sent or await self._stored_validation(key, snapshot)
            study = functools.partial(tuning.tune, target=target, validation=validation)
            found = await self._study(key, snapshot, scorer, study)
            return Tuning(**dict(found), version=snapshot.episode.version, change=None)

        async def plan(snapshot: Snapshot) -> Planned:
            """Saves the threshold with the scorer that it was chosen for."""
            require_same(episode, snapshot.episode)
            is_same = scorer_of(snapshot.episode, self._model) == tuned.scorer
            scorer = snapshot.episode.scorer if is_same else tuned.scorer
            change = snapshot.change(threshold=tuned.threshold, scorer=scorer)
            return Planned(change, dict(tuned) | {"applied": True})

        tuned = await self._in_turn(key, attempt)
        if apply and tuned.threshold is not None:
            return await self._writer.write(write, plan)
        return tuned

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

    async def _sent_validation(self, episode: Episode, pictures: Sequence[Picture]) -> Validation:
        labels = [label_of(picture) for picture in pictures]
        encode = functools.partial(self._encoder.encode_query, urgent=False)
        pictures = [with_crop(picture, episode) for picture in pictures]
        queries = await all_or_none(self._encoder, encode, pictures)
        read = functools.partial(self._features.patches_of, urgent=False)
        return Validation(labels, queries, self._features.reader(pictures, read))

    async def _stored_validation(self, key: Key, snapshot: Snapshot) -> Validation:
        pictures = snapshot.unseen_validation
        features = as_queries(self._model, await self._features.of(key, snapshot, pictures))
        read = functools.partial(self._features.patches, key, urgent=False)
        return Validation(
            [picture.label for picture in pictures],
            list(map(Encoding, features)),
            self._features.reader(pictures, read),
            [picture.id for picture in pictures],
        )

    async def _study(
        self,
        key: Key,
        snapshot: Snapshot,
        scorer: str | None,
        study: Callable[[Model, str, Examples], T],
    ) -> T:
        name = scorer_of(snapshot.episode, self._model) if scorer is None else scorer
        self._model.scorer(name)
        examples = await self._features.examples(key, snapshot, name)
        return await self._in_thread(key, lambda: study(self._model, name, examples))

    async def _in_turn(self, key: Key, work: Callable[[Snapshot], Awaitable[T]]) -> T:
        async with self._turns[key.namespace].lock:
            return await self._repository.with_snapshot(key, work)

    async def _in_thread(self, key: Key, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._turns[key.namespace].thread.submit(work))
