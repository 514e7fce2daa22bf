"""Answering queries."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kenshot import metrics
from kenshot.episodes.features import Features
from kenshot.episodes.history import Recorder
from kenshot.episodes.labels import with_metadata
from kenshot.episodes.options import scorer_of, with_crop
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import OutdatedError, Repository
from kenshot.errors import BadPictureError
from kenshot.images.picture import Picture
from kenshot.runtime.batching import Batcher
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.scorers.scorer import Step
from kenshot.stores.store import Key, Snapshot
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN, Answer, Answers, Result
from kenshot.tagging.model import Model, PreparedEpisode

_SCORED_AT_ONCE = 128
_LOOKUP, _ENCODE, _SCORE = map(metrics.STAGE_SECONDS.labels, ("lookup", "encode", "score"))


class _Kind(NamedTuple):
    """What the queries of one batch have in common."""

    episode: PreparedEpisode
    step: Step
    top_k: int


class _Waiting(NamedTuple):
    encoding: Encoding
    support_patches: dict[int, Floats]


@dataclass
class Classification:
    _repository: Repository
    _prepared: PreparedCache
    _features: Features
    _encoder: Encoder
    _model: Model
    _recorder: Recorder

    def __post_init__(self) -> None:
        # Scoring a few costs as much as scoring one, and that time is taken from the workers.
        self._scoring = Batcher(self._score_batch, _SCORED_AT_ONCE, self._encoder.while_backlogged)

    async def classify(
        self,
        key: Key,
        pictures: Sequence[Picture],
        threshold: float | None = None,
        scorer: str | None = None,
        top_k: int = DEFAULT_TOP_K,
        keep: bool = False,
        on_answer: Callable[[Answer], None] = lambda _: None,
    ) -> Answers:
        """A bad picture spoils only its own answer. `keep` offers them to the episode's history.

        on_answer: is given all that the scorer said of each picture
        """
        with _LOOKUP.time():
            episode, metadata_of = await self._repository.episode_with_metadata(key)
            scorer = scorer_of(episode, self._model) if scorer is None else scorer
            self._model.scorer(scorer)
            prepared = await self._prepared.get(key, episode, scorer)
        eta = episode.threshold if threshold is None else threshold
        with_copy = keep and episode.keep_queries > 0

        async def answer(position: int) -> Result:
            picture = with_crop(pictures[position], episode)
            name = result_id(picture, position)
            try:
                found, encoding = await self.answer(key, prepared, picture, top_k, with_copy)
            except BadPictureError as error:
                metrics.QUERIES.labels("error").inc()
                return Result.of(name, error, eta)
            on_answer(found)
            result = Result.of(name, found, eta)
            metrics.QUERIES.labels(UNKNOWN if result.label == UNKNOWN else "labelled").inc()
            if encoding.copy:
                await self._recorder.record(key, episode, picture, encoding.copy, result, eta)
            return with_metadata(result, metadata_of)

        results = await self._encoder.map(answer, range(len(pictures)))
        model = self._model.manifest.name
        return Answers(threshold=eta, scorer=scorer, model=model, results=results, skipped=[])

    async def answer(
        self,
        key: Key,
        prepared: PreparedEpisode,
        picture: Picture,
        top_k: int,
        with_copy: bool = False,
    ) -> tuple[Answer, Encoding]:
        """Each step has the picture encoded as far as it needs, until one keeps it."""
        size, patches = self._model.patch_size(prepared), None
        has_own_patches = size == self._encoder.specs[0].size
        if size and not has_own_patches:
            with _ENCODE.time():
                patches = await self._features.patches_of(picture, size)
        query = self._encoder.query(picture, has_own_patches, with_copy)
        for step in self._model.steps(prepared):
            with _ENCODE.time():
                encoding = await query.seen_by(step.encoders)
            encoding = encoding if patches is None else encoding._replace(patches=patches)
            with _SCORE.time():
                if answer := await self._score(key, _Kind(prepared, step, top_k), encoding):
                    _count(answer)
                    return answer, encoding
        raise AssertionError("The last step passes nothing on.")

    async def _score(self, key: Key, kind: _Kind, encoding: Encoding) -> Answer | None:
        scorer, size = kind.episode.scorer, self._model.patch_size(kind.episode)
        if not (size and self._model.scorer(scorer).aligns):
            return await self._scoring.submit(kind, _Waiting(encoding, {}))

        async def align(snapshot: Snapshot) -> Answer | None:
            current = await self._prepared.get(key, snapshot.episode, scorer)
            rows = await asyncio.to_thread(self._model.shortlist, current, encoding)
            ids = [current.support_ids[row] for row in rows]
            if not all(support_id in snapshot.supports for support_id in ids):
                raise OutdatedError
            supports = [snapshot.supports[support_id] for support_id in ids]
            patches = await self._encoder.map(
                lambda support: self._features.patches(key, support, size), supports
            )
            waiting = _Waiting(encoding, dict(zip(rows, patches, strict=True)))
            return await self._scoring.submit(kind._replace(episode=current), waiting)

        return await self._repository.with_snapshot(key, align)

    def _score_batch(self, kind: _Kind, batch: list[_Waiting]) -> list[Answer | None]:
        patches = {row: found for query in batch for row, found in query.support_patches.items()}
        queries = [query.encoding for query in batch]
        return self._model.answer_in_step(kind.episode, kind.step, queries, kind.top_k, patches)


def _count(answer: Answer) -> None:
    metrics.SETTLED_AT_A_GLANCE.inc(answer.is_from_glance)
    for name in answer.encoders:
        metrics.ENCODED.labels(name).inc()


def result_id(picture: Picture, position: int) -> str:
    return picture.id if picture.id is not None else picture.file_name or str(position)
