"""Finding objects: heat maps propose regions, the scorer judges them, and both are weighed."""

import asyncio
import io
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.torch
from PIL import Image
from scipy.special import expit, logit

from kenshot.errors import InvalidError
from kenshot.images.picture import Crop, Picture
from kenshot.images.views import Pixels
from kenshot.runtime.encoding import Floats, Scan
from kenshot.runtime.spec import EncoderSpec
from kenshot.runtime.weights import HubWeights
from kenshot.tagging.answers import Answer
from kenshot.tagging.detectors import Detectors, PatchSpace
from kenshot.tagging.manifest import MODEL_STORE, Manifest
from kenshot.tagging.regions import INSIDE, Region, propose

Judge = Callable[[Picture], Awaitable[Answer]]

_LEAST_PROMISE = 0.1
_SURE = 0.002
_SAME_PLACE = 0.5


class Sighting(NamedTuple):
    label: str
    box: Crop
    chance: float


@dataclass(frozen=True)
class Finder:
    space: PatchSpace
    screening: Floats
    weighing: Floats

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

    async def search(self, scan: Scan, detectors: Detectors, judge: Judge) -> list[Sighting]:
        regions = await asyncio.to_thread(
            lambda: propose(self.space.embed(scan.patches), detectors.directions)
        )

        async def sighting(region: Region) -> Sighting:
            columns = [region.peaks.max(), region.cosines.max(), math.log(region.box.area), 1]
            promise = float(expit(self.screening @ columns))
            if promise < _LEAST_PROMISE:
                label = min(
                    detectors.detector_of, key=lambda x: -region.cosines[detectors.detector_of[x]]
                )
                return Sighting(label, region.box, promise / 5)
            answer = await judge(cut_out(scan.pixels, region.box))
            label = answer.candidates[0].label
            odds = logit(np.clip(1 - answer.unknown_score, _SURE, 1 - _SURE))
            columns = [odds, region.peaks[detectors.detector_of[label]], 1]
            return Sighting(label, region.box, float(expit(self.weighing @ columns)))

        return distinct(await asyncio.gather(*map(sighting, regions)))


def cut_out(pixels: Pixels, box: Crop) -> Picture:
    """As a file, so that it goes the way of any query."""
    left, top, right, bottom = box.box(pixels.shape[1], pixels.shape[0])
    Image.fromarray(pixels[top:bottom, left:right]).save(file := io.BytesIO(), "BMP")
    return Picture.of_bytes("region", file.getvalue())


def distinct(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The surest first, without those that show the same thing as a surer one."""

    def is_same(first: Sighting, second: Sighting) -> bool:
        if first.label != second.label:
            return first.box.overlap(second.box) > _SAME_PLACE
        return max(first.box.share_in(second.box), second.box.share_in(first.box)) > INSIDE

    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda each: -each.chance):
        if not any(is_same(sighting, surer) for surer in kept):
            kept.append(sighting)
    return kept


def weights_file(spec: EncoderSpec) -> Path | None:
    """They belong to the network's patches, so every model that is built on it shares them."""
    if not (spec.scans and isinstance(spec.weights, HubWeights)):
        return None
    return MODEL_STORE / "finders" / f"{spec.weights.repository.replace('/', '--')}.safetensors"
