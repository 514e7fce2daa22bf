"""Why a query got its answer."""

import asyncio
from dataclasses import dataclass, replace

from kenshot.episodes.classification import Classification, Verdicts, framed
from kenshot.episodes.features import Features
from kenshot.episodes.repository import Repository
from kenshot.episodes.snapshot import OutdatedError, Snapshot
from kenshot.errors import BadPictureError, ConflictError
from kenshot.images.copies import SHORT_SIDE
from kenshot.images.decoding import decode
from kenshot.images.picture import WHOLE, Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding
from kenshot.stores.store import Key, Support
from kenshot.tagging.drawing import draw_match_map, draw_matches
from kenshot.tagging.explanations import Explanation, Point, explain, match_map


@dataclass(frozen=True)
class Pairing:
    """A query and the support that it is aligned with."""

    verdicts: Verdicts
    picture: Picture
    encoding: Encoding
    support: Support
    copy: bytes
    support_encoding: Encoding


class Explaining:
    def __init__(
        self,
        repository: Repository,
        classification: Classification,
        features: Features,
        encoder: Encoder,
    ) -> None:
        self._repository = repository
        self._classification = classification
        self._features = features
        self._encoder = encoder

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
            query = framed(picture, snapshot.episode)
            verdicts, encoding = await asyncio.gather(
                self._classification.classify(key, [query], threshold, scorer),
                self._encoder.encode(query, patches=True),
            )
            support = snapshot.support(support_id) if support_id else _nearest(verdicts, snapshot)
            (copy,) = await self._repository.copies(key, [support])
            support_encoding = await self._features.encode_with_patches(copy)
            return Pairing(verdicts, query, encoding, support, copy, support_encoding)

        return await self._repository.with_snapshot(key, attempt)

    async def matches(self, pairing: Pairing, count: int) -> Explanation:
        encodings = pairing.encoding, pairing.support_encoding
        return await asyncio.to_thread(explain, *encodings, count, pairing.picture.crop)

    async def drawing(self, pairing: Pairing, count: int, point: Point | None) -> bytes:
        """A PNG of the matches, or of where one point of the query may lie."""
        whole = await self._encoder.copy(replace(pairing.picture, crop=WHOLE), urgent=True)

        def draw() -> bytes:
            images = decode(whole.data, SHORT_SIDE), decode(pairing.copy, SHORT_SIDE)
            encodings, crop = (pairing.encoding, pairing.support_encoding), pairing.picture.crop
            if point is None:
                return draw_matches(*images, explain(*encodings, count, crop))
            return draw_match_map(*images, match_map(*encodings, point, crop))

        return await asyncio.to_thread(draw)


def _nearest(verdicts: Verdicts, snapshot: Snapshot) -> Support:
    (answer,) = verdicts.outcomes
    if isinstance(answer, BadPictureError):
        raise answer
    if not answer.candidates:
        raise ConflictError("no_labels", "The episode has no labelled support to compare with.")
    if answer.candidates[0].support_id not in snapshot.supports:
        raise OutdatedError
    return snapshot.supports[answer.candidates[0].support_id]
