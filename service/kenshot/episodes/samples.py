"""Looking at an episode's unlabelled pictures, and labelling them. `Enrolment` adds them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kenshot.episodes import results
from kenshot.episodes.classification import Classification
from kenshot.episodes.features import Features
from kenshot.episodes.labels import with_metadata
from kenshot.episodes.options import scorer_of
from kenshot.episodes.planning import Plan, Sent, derived_id
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import Repository
from kenshot.episodes.review import Review
from kenshot.episodes.writing import Planned, Write, Writer
from kenshot.errors import InvalidError
from kenshot.images.picture import WHOLE, Picture
from kenshot.runtime.encoding import Encoding
from kenshot.stores.store import COPIES_AT_ONCE, Key, Sample, Snapshot, Support, pieces
from kenshot.tagging.answers import UNKNOWN, Result, Tag, clean_label
from kenshot.tagging.model import Model

SampleOrder = Literal["newest", "oldest", "useful", "likeliest"]


@dataclass
class Samples:
    _repository: Repository
    _writer: Writer
    _prepared: PreparedCache
    _features: Features
    _classification: Classification
    _review: Review
    _model: Model

    async def page(
        self, key: Key, order: SampleOrder, cursor: str, limit: int, label: str | None = None
    ) -> results.SamplePage:
        if label is not None or order == "likeliest":
            return await self._page_by_answer(key, order, cursor, limit, label)
        if order == "useful":
            found, after = await self._useful_page(key, cursor, limit)
        else:
            samples = (await self._repository.snapshot(key)).samples.values()
            found, after = results.page(samples, _age, order == "newest", cursor, limit)

        async def with_answers(snapshot: Snapshot) -> list[results.Sample]:
            left = [snapshot.samples[each.id] for each in found if each.id in snapshot.samples]
            pairs = zip(left, await self._answers(key, snapshot, left), strict=True)
            return [results.Sample.of(sample, result) for sample, result in pairs]

        items = await self._repository.with_snapshot(key, with_answers) if found else []
        return results.SamplePage(items=items, next_cursor=after)

    async def copy(self, key: Key, sample_id: str) -> bytes:
        return await self._repository.copy(key, lambda snapshot: snapshot.sample(sample_id))

    async def label(self, key: Key, ids: Sequence[str], label: str) -> results.WrittenSupports:
        """Each support takes over its sample's copy and features."""
        label = clean_label(label)

        async def plan(snapshot: Snapshot) -> Planned:
            plan = Plan(snapshot, samples := list(map(snapshot.sample, ids)))
            placed = plan.add([Sent(_as_support(sample, label)) for sample in samples])
            supports = [results.Support.model_validate(each.member) for each in placed]
            return Planned(plan.change(), {"supports": supports})

        write = Write(key, "label_samples", results.WrittenSupports, (ids, label))
        return await self._writer.write(write, plan)

    async def _page_by_answer(
        self, key: Key, order: SampleOrder, cursor: str, limit: int, label: str | None
    ) -> results.SamplePage:
        if order == "useful":
            raise InvalidError("invalid_parameter", "`label` does not go with `order=useful`.")
        label = None if label is None else clean_label(label)

        async def answered(snapshot: Snapshot) -> list[tuple[Sample, Result]]:
            samples = list(snapshot.samples.values())
            return list(zip(samples, await self._answers(key, snapshot, samples), strict=True))

        def place(pair: tuple[Sample, Result]) -> str:
            sample, result = pair
            is_by_doubt = order == "likeliest"
            return f"{_doubt(result, label):.12f}-{sample.id}" if is_by_doubt else _age(sample)

        pairs = await self._repository.with_snapshot(key, answered)
        matching = (pair for pair in pairs if _doubt(pair[1], label) is not None)
        found, after = results.page(matching, place, order == "newest", cursor, limit)
        items = [results.Sample.of(sample, result) for sample, result in found]
        return results.SamplePage(items=items, next_cursor=after)

    async def _useful_page(
        self, key: Key, cursor: str, limit: int
    ) -> tuple[list[Sample], str | None]:
        """The cursor is a position, since each label that is given changes the order."""
        if cursor and not cursor.isdecimal():
            raise InvalidError("invalid_parameter", "`cursor` is not from a list in this order.")
        end = int(cursor or 0) + limit
        found = await self._review.most_useful(key, end + 1)
        return found[end - limit : end], str(end) if len(found) > end else None

    async def _answers(
        self, key: Key, snapshot: Snapshot, samples: Sequence[Sample]
    ) -> list[Result]:
        scorer, threshold = scorer_of(snapshot.episode, self._model), snapshot.episode.threshold
        are_queries = all(e.support_views[0] == e.query_view for e in self._model.manifest.encoders)
        prepared = await self._prepared.get(key, snapshot.episode, scorer)
        if not samples or not are_queries or self._model.patch_size(prepared):
            return await self._answers_from_copies(key, samples)
        queries = [Encoding(views[0]) for views in await self._features.of(key, snapshot, samples)]
        answers = await asyncio.to_thread(self._model.answer, prepared, queries)
        found = (Result.of(s.id, a, threshold) for s, a in zip(samples, answers, strict=True))
        return [with_metadata(result, snapshot.metadata_of) for result in found]

    async def _answers_from_copies(self, key: Key, samples: Sequence[Sample]) -> list[Result]:
        """Where the stored features will not do: they have no patches, and only some views."""
        found: list[Result] = []
        for piece in pieces(samples, COPIES_AT_ONCE):
            pairs = zip(piece, await self._repository.copies(key, piece), strict=True)
            pictures = [replace(Picture.of_bytes(s.id, copy), crop=WHOLE) for s, copy in pairs]
            found += (await self._classification.classify(key, pictures)).results
        return found


def _as_support(sample: Sample, label: str) -> Support:
    support_id = derived_id(label, sample.crop, sample.sha256)
    return Support(support_id, label, sample.file, sample.sha256, sample.crop, sample.copy_id)


def _doubt(result: Result, label: str | None) -> float | None:
    """The chance that it lacks the label, or by default its best. None if it was not given that."""
    if label is None:
        return 1 if result.unknown_score is None else result.unknown_score
    given: Sequence[Result | Tag] = result.tags or [result]
    score = next((each.unknown_score for each in given if each.label == label), None)
    return 1 - score if label == UNKNOWN and score is not None else score


def _age(sample: Sample) -> str:
    return f"{sample.added_at:018.6f}-{sample.id}"
