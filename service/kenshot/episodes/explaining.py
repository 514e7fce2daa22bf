"""Why a query got its answer."""

import asyncio
from dataclasses import dataclass, replace

from kenshot.episodes.classification import Classification, Classified
from kenshot.episodes.features import Features
from kenshot.episodes.options import with_crop
from kenshot.episodes.repository import OutdatedError, Repository
from kenshot.errors import BadPictureError, ConflictError
from kenshot.images.copies import SHORT_SIDE
from kenshot.images.decoding import decode
from kenshot.images.picture import WHOLE, Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding
from kenshot.stores.store import Key, Snapshot, Support
from kenshot.tagging.drawing import draw_match_map, draw_matches
from kenshot.tagging.explanations import Explanation, Point, explain, match_map


@dataclass(frozen=True)
class Pairing:
    """A query and the support that it is aligned with."""

    classified: Classified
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
            classified, encoding = await asyncio.gather(
                self._classification.classify(key, [query], threshold, scorer),
                self._encoder.encode(query, patches=True),
            )
            support = snapshot.support(support_id) if support_id else _nearest(classified, snapshot)
            (copy,) = await self._repository.copies(key, [support])
            support_encoding = await self._features.encode_with_patches(copy)
            return Pairing(classified, query, encoding, support, copy, support_encoding)

        return await self._repository.with_snapshot(key, attempt)

    async def preview(self, picture: Picture) -> bytes:
        """The picture as it would be stored."""
        return (await self._encoder.copy(picture, urgent=True)).data

    async def matches(self, pairing: Pairing, count: int) -> Explanation:
        encodings = pairing.encoding, pairing.support_encoding
        return await asyncio.to_thread(explain, *encodings, count, pairing.picture.crop)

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


def _nearest(classified: Classified, snapshot: Snapshot) -> Support:
    (answer,) = classified.answers
    if isinstance(answer, BadPictureError):
        raise answer
    if not answer.candidates:
        raise ConflictError("no_labels", "The episode has no labelled support to compare with.")
    if answer.candidates[0].support_id not in snapshot.supports:
        raise OutdatedError
    return snapshot.supports[answer.candidates[0].support_id]
