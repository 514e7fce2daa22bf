"""Answering queries."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from kenshot.stores.store import Key, Snapshot
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN, Answer, Answers, Result
from kenshot.tagging.examples import PreparedEpisode
from kenshot.tagging.model import BATCH, Model

_LOOKUP, _ENCODE, _SCORE = map(metrics.STAGE_SECONDS.labels, ("lookup", "encode", "score"))


class _Kind(NamedTuple):
    """What the queries of one batch have in common."""

    episode: PreparedEpisode
    stage: int
    top_k: int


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
        self._scoring = Batcher(self._score_batch, BATCH, self._encoder.while_backlogged)
        self._aligning = ThreadPoolExecutor()  # Its own, since it waits for patches.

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
            first_read = episode
            episode, prepared = await self._prepared.current(key, episode, scorer)
            if episode.version != first_read.version:  # A write came between.
                _, metadata_of = await self._repository.episode_with_metadata(key)
        eta = episode.threshold if threshold is None else threshold
        with_copy = keep and episode.keep_queries > 0

        async def answer(position: int) -> Result:
            picture = with_crop(pictures[position], episode)
            name = result_id(picture, position)
            try:
                # A threshold of 1 rejects nothing, so a stage that only rejects has no part then.
                found, encoding = await self.answer(
                    key, prepared, picture, top_k, with_copy, eta < 1
                )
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
        return Answers(
            threshold=eta,
            scorer=scorer,
            model=model,
            version=episode.version,
            results=results,
            skipped=[],
        )

    async def answer(
        self,
        key: Key,
        prepared: PreparedEpisode,
        picture: Picture,
        top_k: int,
        with_copy: bool = False,
        may_reject_early: bool = True,
    ) -> tuple[Answer, Encoding]:
        since = time.perf_counter()

        async def score(stage: int, encoding: Encoding) -> Answer | None:
            nonlocal since
            _ENCODE.observe(time.perf_counter() - since)
            with _SCORE.time():
                answer = await self._score(key, _Kind(prepared, stage, top_k), encoding)
            since = time.perf_counter()
            return answer

        answer, encoding = await self._model.answer_picture(
            prepared, picture, self._encoder, score, with_copy, may_reject_early
        )
        metrics.REJECTED_EARLY.inc(
            self._model.scorer(prepared.scorer).stages[answer.stage].only_rejects
        )
        for name in answer.encoders:
            metrics.ENCODED.labels(name).inc()
        return answer, encoding

    async def _score(self, key: Key, kind: _Kind, encoding: Encoding) -> Answer | None:
        if not self._model.aligns(kind.episode, kind.stage):
            return await self._scoring.submit(kind, encoding)

        async def align(snapshot: Snapshot) -> Answer | None:
            current = await self._prepared.get(key, snapshot.episode, kind.episode.scorer)

            async def patches(support_id: str, size: int) -> Floats:
                if support_id not in snapshot.supports:
                    raise OutdatedError
                return await self._features.patches(key, snapshot.supports[support_id], size)

            read = self._features.reader(current.support_ids, patches)
            arguments = current, kind.stage, [encoding], kind.top_k, read
            work = self._aligning.submit(self._model.answer_in_stage, *arguments)
            return (await asyncio.wrap_future(work))[0]

        return await self._repository.with_snapshot(key, align)

    def _score_batch(self, kind: _Kind, batch: list[Encoding]) -> list[Answer | None]:
        return self._model.answer_in_stage(kind.episode, kind.stage, batch, kind.top_k)


def result_id(picture: Picture, position: int) -> str:
    return picture.id if picture.id is not None else picture.file_name or str(position)
