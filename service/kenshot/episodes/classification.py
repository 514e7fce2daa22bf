"""Answering queries."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kenshot import metrics
from kenshot.episodes.features import Features
from kenshot.episodes.history import Recorder
from kenshot.episodes.options import scorer_of, with_crop
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import OutdatedError, Repository
from kenshot.errors import BadPictureError
from kenshot.images.picture import Picture
from kenshot.runtime.batching import Batcher
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.stores.store import Key, Snapshot
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN, Answer, Answers, Result
from kenshot.tagging.model import Model, PreparedEpisode

_SCORED_AT_ONCE = 128
_LOOKUP, _ENCODE, _SCORE = map(metrics.STAGE_SECONDS.labels, ("lookup", "encode", "score"))


class _Step(NamedTuple):
    """What the queries of one batch have in common."""

    episode: PreparedEpisode
    stage: int
    top_k: int


class _Query(NamedTuple):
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
            episode = await self._repository.episode(key)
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
            return result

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
        """Each stage has the picture encoded as far as it needs, until one keeps it."""
        scorer, specs = self._model.scorer(prepared.scorer), iter(self._encoder.specs)
        size, seen, patches = self._model.patch_size(prepared), set[str](), None
        has_own_patches = size == self._encoder.specs[0].size
        if size and not has_own_patches:
            with _ENCODE.time():
                patches = await self._features.patches_of(picture, size)
        encodings = self._encoder.encode_in_turn(picture, has_own_patches, True, with_copy)
        async with contextlib.aclosing(encodings):
            for number, stage in enumerate(scorer.stages):
                while not seen.issuperset(stage.encoders):
                    with _ENCODE.time():
                        encoding = await anext(encodings)
                    encoding = encoding if patches is None else encoding._replace(patches=patches)
                    seen.add(name := next(specs).name)
                    metrics.ENCODED.labels(name).inc()
                with _SCORE.time():
                    if answer := await self._score(key, _Step(prepared, number, top_k), encoding):
                        return answer, encoding
        raise AssertionError("The last stage passes nothing on.")

    async def _score(self, key: Key, step: _Step, encoding: Encoding) -> Answer | None:
        scorer, size = step.episode.scorer, self._model.patch_size(step.episode)
        if not (size and self._model.scorer(scorer).aligns):
            return await self._scoring.submit(step, _Query(encoding, {}))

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
            query = _Query(encoding, dict(zip(rows, patches, strict=True)))
            return await self._scoring.submit(step._replace(episode=current), query)

        return await self._repository.with_snapshot(key, align)

    def _score_batch(self, step: _Step, batch: list[_Query]) -> list[Answer | None]:
        patches = {row: found for query in batch for row, found in query.support_patches.items()}
        queries = [query.encoding for query in batch]
        return self._model.answer_in_stage(step.episode, step.stage, queries, step.top_k, patches)


def result_id(picture: Picture, position: int) -> str:
    return picture.id if picture.id is not None else picture.file_name or str(position)
