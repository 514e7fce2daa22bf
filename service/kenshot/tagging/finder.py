"""Finding objects: heat maps propose regions, the scorer judges them, and both are weighed."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from scipy.special import expit, logit

from kenshot.errors import InvalidError
from kenshot.images.copies import plain_file
from kenshot.images.picture import Crop, Picture
from kenshot.images.views import Pixels
from kenshot.runtime.encoding import Floats, Scan
from kenshot.runtime.spec import EncoderSpec
from kenshot.runtime.weights import HubWeights
from kenshot.tagging.answers import Answer, Candidate
from kenshot.tagging.detectors import Detectors, PatchSpace
from kenshot.tagging.manifest import MODEL_STORE, Manifest
from kenshot.tagging.regions import AS_LIKE, INSIDE, Region, propose

Judge = Callable[[Picture], Awaitable[Answer]]

_MOST_JUDGED = 24
# A region is judged if it has this chance of showing a label, and this share of the best's heat.
LEAST_PROMISE, _LEAST_RELATIVE_HEAT = 0.2, 0.45
# One that is not judged still has a place in the list, behind all that may be accepted.
_UNJUDGED_SHARE = 0.2
_SAME_PLACE = 0.5
_LEAST_DOUBT = 0.002
# More heat than this says no more that a thing is of a kind. Which one it is, the scorer knows.
_HOT_ENOUGH = 0.4
_FITTED_LABEL_COUNTS = 5, 64


class Sighting(NamedTuple):
    label: str
    box: Crop
    chance: float
    cosine: float
    """Of its region to the label's detector."""
    candidates: Sequence[Candidate] = ()


@dataclass(frozen=True)
class Finder:
    space: PatchSpace
    screening: Floats
    """The logistic weights of `heat_evidence`, for whether a region shows any label."""
    weighing: Floats
    """Those of `label_evidence`, for whether it shows that label."""

    @classmethod
    def load(cls, manifest: Manifest) -> Self:
        path = weights_file(manifest.encoders[0])
        if not (path and path.is_file()):
            raise InvalidError(
                "cannot_find",
                f"The model {manifest.name} cannot find objects, which takes the patches of "
                "DINOv2-small. Use dinov2-siglip2 or dinov2-small, or send each region as a query "
                "with a crop.",
            )
        weights = safetensors.torch.load_file(path)
        space = PatchSpace(weights["mean"], weights["whitener"])
        return cls(space, weights["screening"].numpy(), weights["weighing"].numpy())

    def save(self, path: Path) -> None:
        weights = {name: each.contiguous() for name, each in self.space._asdict().items()}
        weights |= {name: torch.tensor(getattr(self, name)) for name in ("screening", "weighing")}
        safetensors.torch.save_file(weights, path)

    async def search(self, scan: Scan, detectors: Detectors, judge: Judge) -> list[Sighting]:
        """The surest first. No threshold has a say in which regions are judged."""
        regions = await asyncio.to_thread(
            lambda: propose(self.space.embed(scan.patches), detectors.directions)
        )

        async def sighting(rank: int, region: Region) -> Sighting:
            promise = float(expit(self.screening @ heat_evidence(region)))
            if promise < LEAST_PROMISE or not is_in_contention(regions, rank):
                chance = min(promise, LEAST_PROMISE) * _UNJUDGED_SHARE
                label = detectors.labels[region.detector]
                return Sighting(label, region.box, chance, region.cosines[region.detector])
            answer = await judge(cut_out(scan.pixels, region.box))
            return self._weigh(region, answer, detectors)

        return distinct(await asyncio.gather(*map(sighting, range(len(regions)), regions)))

    def _weigh(self, region: Region, answer: Answer, detectors: Detectors) -> Sighting:
        evidence = label_evidence(region, answer, detectors)
        label = max(evidence, key=lambda each: self.weighing @ evidence[each])
        chance = float(expit(self.weighing @ evidence[label]))
        if answer.reason == "counter_example":  # No heat outweighs what a user has ruled out.
            chance = min(chance, 1 - answer.unknown_score)
        cosine = region.cosines[detectors.detector_of[label]]
        return Sighting(label, region.box, chance, cosine, answer.candidates)


def is_in_contention(regions: Sequence[Region], rank: int) -> bool:
    """Beside a clear find, a faint peak is mostly a part of it or its surroundings."""
    least_heat = _LEAST_RELATIVE_HEAT * regions[0].peaks.max()
    return rank < _MOST_JUDGED and bool(regions[rank].peaks.max() >= least_heat)


def heat_evidence(region: Region) -> list[float]:
    return [region.peaks.max(), region.cosines.max(), math.log(region.box.area), 1]


def label_evidence(region: Region, answer: Answer, detectors: Detectors) -> dict[str, list[float]]:
    """For the label whose peak it is, and for the scorer's two best."""
    probabilities = {each.label: each.probability for each in answer.candidates}
    known = (1 - answer.unknown_score) / max(probabilities.values(), default=1)
    # The scorer expects half its queries to be strangers. Among more labels, fewer things are.
    label_count = np.clip(len(detectors.detector_of), *_FITTED_LABEL_COUNTS)

    def evidence(label: str) -> list[float]:
        probability = probabilities.get(label, 0)
        return [
            logit(np.clip(known * probability, _LEAST_DOUBT, 1 - _LEAST_DOUBT)),
            math.log(probability + 0.01),
            min(region.peaks[detectors.detector_of[label]], _HOT_ENOUGH),
            math.log(region.box.area),
            math.log(label_count),
            1,
        ]

    labels = *list(probabilities)[:2], detectors.labels[region.detector]
    # While an episode changes, the scorer and the detectors may be of different versions.
    return {label: evidence(label) for label in labels if label in detectors.detector_of}


def cut_out(pixels: Pixels, box: Crop) -> Picture:
    """As a file, so that it goes the way of any query."""
    left, top, right, bottom = box.box(pixels.shape[1], pixels.shape[0])
    return Picture.of_bytes("region", plain_file(Image.fromarray(pixels[top:bottom, left:right])))


def distinct(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The surest first, without those that show the same thing as a surer one."""

    def is_same(first: Sighting, second: Sighting) -> bool:
        if first.label != second.label:
            return first.box.overlap(second.box) > _SAME_PLACE
        return max(first.box.share_in(second.box), second.box.share_in(first.box)) > INSIDE

    def with_best_box(same: list[Sighting]) -> Sighting:
        """The scorer is as sure of a thing amid much background, but the cosine is diluted."""
        surest = same[0]
        rivals = [x for x in same if x.label == surest.label and x.chance >= surest.chance / 2]
        best = max(rivals, key=lambda each: each.cosine)
        return surest._replace(box=best.box) if surest.cosine < AS_LIKE * best.cosine else surest

    things: list[list[Sighting]] = []
    for sighting in sorted(sightings, key=lambda each: -each.chance):
        if same := next((each for each in things if is_same(sighting, each[0])), None):
            same.append(sighting)
        else:
            things.append([sighting])
    return list(map(with_best_box, things))


def weights_file(spec: EncoderSpec) -> Path | None:
    """They belong to the network's patches, so every model that is built on it shares them."""
    if not (spec.scans and isinstance(spec.weights, HubWeights)):
        return None
    return MODEL_STORE / "finders" / f"{spec.weights.repository.replace('/', '--')}.safetensors"
