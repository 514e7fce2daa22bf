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
from kenshot.schema import ScorerName, Threshold
from kenshot.stores.store import Key, Snapshot, Support
from kenshot.tagging.answers import Answers, Result
from kenshot.tagging.drawing import draw_match_map, draw_matches
from kenshot.tagging.explanations import Alignment, Point, explain, match_map


class Explanation(Alignment):
    """A picture's answer, and the picture aligned point to point with a support."""

    threshold: Threshold
    scorer: ScorerName
    model: str
    result: Result
    support: results.Support


@dataclass(frozen=True)
class Pairing:
    """A query and the support that it is aligned with."""

    answers: Answers
    picture: Picture
    encoding: Encoding
    support: Support
    copy: bytes
    support_encoding: Encoding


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
        """With the named support, or else with the nearest of the best candidate's."""

        async def attempt(snapshot: Snapshot) -> Pairing:
            query = with_crop(picture, snapshot.episode)
            answers, encoding = await asyncio.gather(
                self._classification.classify(key, [query], threshold, scorer),
                self._encoder.encode(query, patches=True),
            )
            support = snapshot.support(support_id) if support_id else _nearest(answers, snapshot)
            (copy,) = await self._repository.copies(key, [support])
            support_encoding = await self._features.encode_with_patches(copy)
            return Pairing(answers, query, encoding, support, copy, support_encoding)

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
            result=answers.results[0],
            support=results.Support.model_validate(pairing.support),
        )

    async def drawing(self, pairing: Pairing, count: int, point: Point | None) -> bytes:
        """A PNG of the matches, or of where one point of the query may lie."""
        whole = await self.preview(replace(pairing.picture, crop=WHOLE))

        def draw() -> bytes:
            images = decode(whole, SHORT_SIDE), decode(pairing.copy, SHORT_SIDE)
            encodings, crop = (pairing.encoding, pairing.support_encoding), pairing.picture.crop
            if point is None:
                return draw_matches(*images, explain(*encodings, count, crop))
            return draw_match_map(*images, match_map(*encodings, point, crop))

        return await asyncio.to_thread(draw)


def _nearest(answers: Answers, snapshot: Snapshot) -> Support:
    (result,) = answers.results
    if result.error:
        raise BadPictureError(result.error.code, result.error.detail)
    if not result.candidates:
        raise ConflictError("no_labels", "The episode has no labelled support to compare with.")
    if result.candidates[0].support_id not in snapshot.supports:
        raise OutdatedError
    return snapshot.supports[result.candidates[0].support_id]
