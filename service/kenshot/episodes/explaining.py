"""Why a query got its answer."""

import asyncio
from dataclasses import dataclass, replace

from kenshot.episodes import results
from kenshot.episodes.classification import Classification
from kenshot.episodes.features import Features
from kenshot.episodes.options import with_crop
from kenshot.episodes.repository import OutdatedError, Repository
from kenshot.errors import BadPictureError, ConflictError
from kenshot.images.copies import SHORT_SIDE
from kenshot.images.decoding import decode
from kenshot.images.picture import WHOLE, Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding
from kenshot.schema import ScorerName, Threshold, Version
from kenshot.stores.store import Key, Snapshot, Support
from kenshot.tagging.answers import UNKNOWN, Answer, Answers, Result
from kenshot.tagging.drawing import draw_heat_map, draw_match_map, draw_matches
from kenshot.tagging.explanations import (
    Alignment,
    HeatMap,
    Point,
    explain,
    heat_map,
    match_map,
    nearest,
)


class Explanation(Alignment):
    """A picture's answer, and the picture aligned point to point with a support."""

    threshold: Threshold
    scorer: ScorerName
    model: str
    version: Version
    result: Result
    support: results.Support
    counter_example_id: str | None
    """The counter-example that is most like the picture; null if the episode has none."""
    heat_map: HeatMap | None
    """Null unless the scorer is `inspect`, or the picture shows the episode's fixed view."""


@dataclass(frozen=True)
class Pairing:
    """A query and the support that it is aligned with."""

    answers: Answers
    picture: Picture
    encoding: Encoding
    support: Support
    copy: bytes
    support_encoding: Encoding
    counter_example: Support | None
    heat_map: HeatMap | None


@dataclass
class Explaining:
    _repository: Repository
    _classification: Classification
    _features: Features
    _encoder: Encoder

    async def pair(
        self,
        key: Key,
        picture: Picture,
        threshold: float | None,
        scorer: str | None,
        support_id: str | None,
    ) -> Pairing:
        """With the named support, or else with the one that is behind the answer."""

        async def attempt(snapshot: Snapshot) -> Pairing:
            query, said = with_crop(picture, snapshot.episode), list[Answer]()
            answers, encoding = await asyncio.gather(
                self._classification.classify(
                    key, [query], threshold, scorer, on_answer=said.append
                ),
                self._encoder.encode(query, patches=True),
            )
            counter_example = await self._nearest_counter_example(key, snapshot, encoding)
            if support_id:
                support = snapshot.support(support_id)
            else:
                support = _behind(answers.results[0], snapshot, counter_example)
            (copy,) = await self._repository.copies(key, [support])
            support_encoding = await self._features.encode_with_patches(copy)
            heat = heat_map(said[0].heat, query.crop) if said and said[0].heat else None
            return Pairing(
                answers, query, encoding, support, copy, support_encoding, counter_example, heat
            )

        return await self._repository.with_snapshot(key, attempt)

    async def preview(self, picture: Picture) -> bytes:
        """The picture as it would be stored."""
        return (await self._encoder.copy(picture, urgent=True)).data

    async def explanation(self, pairing: Pairing, count: int) -> Explanation:
        answers, encodings = pairing.answers, (pairing.encoding, pairing.support_encoding)
        alignment = await asyncio.to_thread(explain, *encodings, count, pairing.picture.crop)
        return Explanation(
            matches=alignment.matches,
            cost=alignment.cost,
            threshold=answers.threshold,
            scorer=answers.scorer,
            model=answers.model,
            version=answers.version,
            result=answers.results[0],
            support=results.Support.model_validate(pairing.support),
            counter_example_id=pairing.counter_example.id if pairing.counter_example else None,
            heat_map=pairing.heat_map,
        )

    async def drawing(self, pairing: Pairing, count: int, point: Point | None) -> bytes:
        """A PNG of the heat map or else the matches, or of where one point of the query may lie."""
        whole = await self.preview(replace(pairing.picture, crop=WHOLE))

        def draw() -> bytes:
            images = decode(whole, SHORT_SIDE), decode(pairing.copy, SHORT_SIDE)
            encodings, crop = (pairing.encoding, pairing.support_encoding), pairing.picture.crop
            if point is not None:
                return draw_match_map(*images, match_map(*encodings, point, crop))
            if pairing.heat_map:
                return draw_heat_map(*images, pairing.heat_map)
            return draw_matches(*images, explain(*encodings, count, crop))

        return await asyncio.to_thread(draw)

    async def _nearest_counter_example(
        self, key: Key, snapshot: Snapshot, query: Encoding
    ) -> Support | None:
        if not snapshot.episode.labels.get(UNKNOWN):
            return None
        supports = snapshot.with_label(UNKNOWN)
        features = await self._features.of(key, snapshot, supports)
        return supports[await asyncio.to_thread(nearest, query, features)]


def _behind(result: Result, snapshot: Snapshot, counter_example: Support | None) -> Support:
    """The counter-example that has turned the query away, or else its best candidate's support."""
    if counter_example and result.reason == "counter_example":
        return counter_example
    if result.error:
        raise BadPictureError(result.error.code, result.error.detail)
    if not result.candidates:
        raise ConflictError("no_labels", "The episode has no labelled support to compare with.")
    if (best := result.candidates[0]).support_id is None:
        raise ConflictError(
            "no_support",
            f"The best label, {best.label!r}, has only descriptions, so there is no photo to "
            "compare with. Add one to it, or choose another label's.",
        )
    if best.support_id not in snapshot.supports:
        raise OutdatedError
    return snapshot.supports[best.support_id]
