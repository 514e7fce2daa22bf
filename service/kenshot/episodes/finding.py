"""Finding an episode's labels in pictures."""

import asyncio
import collections
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kenshot.episodes.classification import Classification, result_id
from kenshot.episodes.detectors import DetectorCache
from kenshot.episodes.labels import attach_metadata
from kenshot.episodes.options import scorer_of, with_crop
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import Repository
from kenshot.episodes.tiles import search_tiles
from kenshot.errors import BadPictureError
from kenshot.images.picture import WHOLE, Picture
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import Key
from kenshot.tagging.answers import DEFAULT_TOP_K, Answer, PictureFault
from kenshot.tagging.detections import DEFAULT_MAX_OBJECTS, Detection, Detections, FoundObject
from kenshot.tagging.differences import differences
from kenshot.tagging.examples import PreparedEpisode
from kenshot.tagging.finder import Sighting
from kenshot.tagging.model import Model

# A picture under search holds some megabytes of pixels, which a query does not.
_SEARCHED_AT_ONCE = 16


@dataclass
class Finding:
    _repository: Repository
    _prepared: PreparedCache
    _detectors: DetectorCache
    _classification: Classification
    _encoder: Encoder
    _model: Model

    async def detect(
        self,
        key: Key,
        pictures: Sequence[Picture],
        threshold: float | None = None,
        max_objects: int = DEFAULT_MAX_OBJECTS,
    ) -> Detections:
        """A bad picture spoils only its own result."""
        episode, metadata_of = await self._repository.episode_with_metadata(key)
        scorer = scorer_of(episode, self._model)
        episode, prepared = await self._prepared.current(key, episode, scorer)
        eta = episode.threshold if threshold is None else threshold
        may_have_heat = prepared.fixed_view or self._model.scorer(scorer).aligns
        for_regions = replace(prepared, fixed_view=None)
        unpictured = {label for label in prepared.labels if not episode.labels.get(label)}
        # Words alone need no finder, which some models lack.
        has_only_words = bool(unpictured) and len(unpictured) == len(prepared.labels)
        finder = None if has_only_words else self._detectors.finder
        detectors = await self._detectors.get(key, episode) if finder else None
        turns = asyncio.Semaphore(_SEARCHED_AT_ONCE)

        async def judge(picture: Picture, by: PreparedEpisode = for_regions) -> Answer:
            arguments = key, by, picture, DEFAULT_TOP_K
            return (await self._classification.answer(*arguments, may_reject_early=False))[0]

        async def search(picture: Picture) -> tuple[list[Sighting], bool]:
            """Also whether a limit cut it short."""
            if may_have_heat and (answer := await judge(picture, prepared)).heat:
                return differences(answer), False
            sightings: list[Sighting] = []
            is_cut = False
            if finder:
                scan = await self._encoder.scan(picture)
                if detectors:
                    sightings, is_cut = await finder.search(scan, detectors, self._encoder, judge)
            if unpictured:
                sightings += await search_tiles(picture, unpictured, judge)
            return sightings, is_cut

        async def detect(position: int) -> Detection:
            picture = with_crop(pictures[position], episode)
            name, crop = result_id(picture, position), picture.crop or WHOLE
            try:
                async with turns:
                    sightings, is_cut = await search(picture)
            except BadPictureError as error:
                fault = PictureFault.model_validate(error)
                return Detection(id=name, objects=[], counts={}, truncated=False, error=fault)
            objects = [
                FoundObject(
                    label=label,
                    unknown_score=1 - chance,
                    box=crop.part(box),
                    candidates=list(candidates),
                )
                for label, box, chance, candidates in sorted(sightings, key=lambda x: -x.chance)
                if 1 - chance <= eta
            ]
            for each in objects:
                attach_metadata([each, *each.candidates], metadata_of)
            counts = collections.Counter(each.label for each in objects)
            is_cut |= len(objects) > max_objects
            return Detection(
                id=name, objects=objects[:max_objects], counts=counts, truncated=is_cut
            )

        results = await self._encoder.map(detect, range(len(pictures)))
        model = self._model.manifest.name
        return Detections(
            threshold=eta,
            scorer=scorer,
            model=model,
            version=episode.version,
            results=results,
            skipped=[],
        )
