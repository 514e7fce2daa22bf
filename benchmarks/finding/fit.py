"""Fits the finder's weights anew, and writes them into the package."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.finding import scenes
from benchmarks.finding.scenes import Task
from benchmarks.photos import by_label
from kenshot.evaluation.finding import Photo
from kenshot.images.picture import Crop, Picture
from kenshot.images.views import Pixels
from kenshot.runtime.caching_encoder import CachingEncoder
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import Scan
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging import finder
from kenshot.tagging.detectors import Assignment, Detectors, PatchSpace
from kenshot.tagging.examples import Examples, PreparedEpisode
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.tagging.regions import Region, propose

MIXED = {"clothing": 10, "textures": 10, "birds": 14, "cars": 10, "flowers": 20}

Row = tuple[list[float], bool]


def tasks(data: Path, fitted: list[Photo], others: list[Photo]) -> Iterator[Task]:
    """Nothing here is searched for when the finder is measured."""
    for name in "birds", "flowers", "cars", "clothing":
        path = data / f"{name}.zip"
        pasted = [*scenes.pasted(path, fitted, 2), *scenes.pasted(path, fitted, 1, shots=1, seed=1)]
        yield from pasted
        yield from (scenes.filling(path, task) for task in pasted[1:])
    sets = {name: by_label(data / f"{name}.zip") for name in MIXED}
    for name, shots in ("flowers", 1), ("cars", 2), ("birds", 1):
        later = {label: own[10:] for label, own in sets[name].items()}
        yield Task(scenes.supports_of(sets[name], shots), scenes.shelves(later, 6))
    for seed in 1, 0:
        chance = random.Random(seed)
        drawn = {x: y for n in MIXED for x, y in chance.sample(list(sets[n].items()), MIXED[n])}
        supports = scenes.supports_of({x: drawn[x][seed:] for x in chance.sample(list(drawn), 52)})
        yield Task(supports, scenes.shelves({x: own[10:] for x, own in drawn.items()}, 8, seed))
    look_alikes = "car", "truck", "bird", "vase", "potted plant", "person"
    yield Task(supports, scenes.without(fitted, *look_alikes))
    labels = sorted(_labels(fitted, 1) & _labels(others, 2) - {"person", "dining table"})
    random.Random(0).shuffle(labels)
    for start in range(3):
        yield scenes.from_boxes(labels[start::3], others, fitted)


def _labels(photos: Sequence[Photo], least: int) -> set[str]:
    shown = [x for photo in photos for x in {y.label for y in photo.things if y.box.area > 0.015}]
    return {label for label in shown if shown.count(label) >= least} - set(scenes.JUDGED_LABELS)


class Place(NamedTuple):
    """A region that has been proposed, and the truth about it."""

    region: Region
    shown: set[str]
    pixels: Pixels
    prepared: PreparedEpisode
    detectors: Detectors


@dataclass
class Searcher:
    """Takes the service's steps one at a time, since there are no weights yet to join them."""

    encoder: Encoder
    model: Model
    space: PatchSpace
    scans: dict[Picture, Scan]

    async def places(self, task: Task) -> list[Place]:
        prepared, detectors = await self._enrol(task.supports)
        places = []
        for picture, things, _ in task.photos:
            scan = self.scans.get(picture) or await self.encoder.scan(picture)
            regions = propose(self.space.embed(scan.patches), detectors.directions)
            known = [each for each in things if each.label in detectors.detector_of]
            for rank, region in enumerate(regions):
                if finder.is_in_contention(regions, rank):
                    shown = {each.label for each in known if _shows(region.box, each.box)}
                    places.append(Place(region, shown, scan.pixels, prepared, detectors))
        return places

    async def judge(self, place: Place) -> list[Row]:
        async def score(stage, encoding):
            return self.model.answer_in_stage(place.prepared, stage, [encoding])[0]

        region = finder.cut_out(place.pixels, place.region.box)
        answer, _ = await self.model.answer_picture(
            place.prepared, region, self.encoder, score, may_reject_early=False
        )
        evidence = finder.label_evidence(place.region, answer, place.detectors)
        return [(row, label in place.shown) for label, row in evidence.items()]

    async def _enrol(self, supports: list[Picture]) -> tuple[PreparedEpisode, Detectors]:
        labels, features, subjects = [each.label for each in supports], [], {}
        for row, support in enumerate(supports):
            copy = Picture.of_bytes("copy", (await self.encoder.copy(support)).data)
            looks = [spec.looks[0] for spec in self.encoder.specs]
            seen = await self.encoder.query(copy, looks).seen_in(looks)
            features.append(seen.features[: self.model.manifest.support_shape[1]])
            patches = (await self.encoder.encode(copy, patches=True)).patches
            subjects[row] = self.space.subject(patches, support.crop is not None)
        examples = Examples(list(map(str, subjects)), labels, np.stack(features)[:, None])
        detectors = Assignment.of(labels, np.stack(features)).detectors(subjects)
        return self.model.prepare(self.model.default_scorer, examples), detectors


def _shows(box: Crop, truth: Crop) -> bool:
    return box.overlap(truth) > 0.3 or box.share_in(truth) > 0.7


def logistic(rows: Sequence[Row]) -> np.ndarray:
    evidence, truth = (np.array(each, float) for each in zip(*rows, strict=True))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ weights
        return (np.logaddexp(0, logits) - truth * logits).sum(), (expit(logits) - truth) @ evidence

    return minimize(loss, np.zeros(evidence.shape[1]), jac=True).x.astype(np.float32)


async def fit(data: Path) -> None:
    manifest, (fitted, others) = Manifest.find(DEFAULT_MODEL), scenes.everyday_halves(data)
    async with CachingEncoder(manifest.encoders, EncoderOptions()).running() as encoder:
        scans = {photo.picture: await encoder.scan(photo.picture) for photo in fitted}
        space = PatchSpace.fit(np.concatenate([np.vstack(x.patches) for x in scans.values()]))
        searcher = Searcher(encoder, Model.load(manifest), space, scans)
        by_task = await encoder.map(searcher.places, list(tasks(data, fitted, others)))
        places = list(itertools.chain(*by_task))
        screening = logistic([(finder.heat_evidence(x.region), bool(x.shown)) for x in places])
        promising = [
            each
            for each in places
            if expit(screening @ finder.heat_evidence(each.region)) >= finder.LEAST_PROMISE
        ]
        print(f"screening, on {len(places):,} regions: {screening.round(2)}", flush=True)
        weighing = logistic(list(itertools.chain(*await encoder.map(searcher.judge, promising))))
    print(f"weighing, on {len(promising):,} regions: {weighing.round(2)}")
    finder.Finder(space, screening, weighing).save(finder.weights_file(manifest.encoders[0]))
