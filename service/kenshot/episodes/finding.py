"""Finding an episode's labels in pictures."""

import asyncio
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from kenshot.episodes.classification import Classification
from kenshot.episodes.features import Features
from kenshot.episodes.options import scorer_of, with_crop
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import Repository
from kenshot.errors import BadPictureError
from kenshot.images.picture import WHOLE, Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Floats
from kenshot.stores.store import Key, Snapshot, Support
from kenshot.tagging.answers import UNKNOWN, Answer, PictureFault
from kenshot.tagging.detections import DEFAULT_MAX_OBJECTS, Detection, Detections, FoundObject
from kenshot.tagging.detectors import Detectors, Plan
from kenshot.tagging.finder import Finder
from kenshot.tagging.model import Model, PreparedEpisode


@dataclass
class Finding:
    _repository: Repository
    _prepared: PreparedCache
    _features: Features
    _classification: Classification
    _encoder: Encoder
    _model: Model

    def __post_init__(self) -> None:
        self._detectors = WeakKeyDictionary[PreparedEpisode, Detectors]()

    @functools.cached_property
    def _finder(self) -> Finder:
        return Finder.load(self._model.manifest)

    async def detect(
        self,
        key: Key,
        pictures: Sequence[Picture],
        threshold: float | None = None,
        max_objects: int = DEFAULT_MAX_OBJECTS,
    ) -> Detections:
        """A bad picture spoils only its own result."""
        episode, finder = await self._repository.episode(key), self._finder
        scorer = scorer_of(episode, self._model)
        eta = episode.threshold if threshold is None else threshold
        prepared = await self._prepared.get(key, episode, scorer)
        if prepared.labels and prepared not in self._detectors:
            make = functools.partial(self._make_detectors, key)
            self._detectors[prepared] = await self._repository.with_snapshot(key, make)
        detectors = self._detectors.get(prepared)

        async def judge(region: Picture) -> Answer:
            answers = await self._classification.classify(key, [replace(region, crop=WHOLE)])
            (result,) = answers.results
            return Answer(tuple(result.candidates), None, result.unknown_score or 0, "", ())

        async def detect(position: int) -> Detection:
            picture = with_crop(pictures[position], episode)
            name = picture.id if picture.id is not None else picture.file_name or str(position)
            try:
                scan = await self._encoder.scan(picture)
            except BadPictureError as error:
                return Detection(id=name, objects=[], error=PictureFault.model_validate(error))
            sightings = await finder.search(scan, detectors, judge) if detectors else []
            crop = picture.crop or WHOLE
            objects = [
                FoundObject(label=label, unknown_score=1 - chance, box=crop.part(box))
                for label, box, chance in sightings
                if 1 - chance <= eta
            ]
            return Detection(id=name, objects=objects[:max_objects])

        results = await self._encoder.map(detect, range(len(pictures)))
        model = self._model.manifest.name
        return Detections(threshold=eta, scorer=scorer, model=model, results=results, skipped=[])

    async def _make_detectors(self, key: Key, snapshot: Snapshot) -> Detectors:
        supports = [each for each in snapshot.supports.values() if each.label != UNKNOWN]
        features = await self._features.of(key, snapshot, supports)
        labels = [support.label for support in supports]
        plan = await asyncio.to_thread(Plan.of, labels, features[:, 0])
        rows = [row for own in plan.supports for row in own]
        subjects = await self._encoder.map(lambda row: self._subject(key, supports[row]), rows)
        return plan.detectors(dict(zip(rows, subjects, strict=True)))

    async def _subject(self, key: Key, support: Support) -> Floats:
        (copy,) = await self._repository.copies(key, [support])
        picture = Picture.of_bytes("copy", copy)
        patches = (await self._encoder.encode(picture, patches=True, urgent=False)).patches
        return await asyncio.to_thread(self._finder.space.subject, patches, bool(support.crop))
