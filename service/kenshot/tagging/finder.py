"""Finding objects: templates propose regions, the scorer judges them, and both are weighed."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import safetensors.torch
import torch
from PIL import Image
from torch import Tensor, nn

from kenshot.errors import InvalidError
from kenshot.images.copies import plain_file
from kenshot.images.picture import WHOLE, Crop, Picture
from kenshot.images.views import Pixels
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Scan
from kenshot.runtime.spec import EncoderSpec
from kenshot.runtime.weights import HubWeights
from kenshot.scorers.decision import Network
from kenshot.tagging import sliding
from kenshot.tagging.answers import Answer, Candidate
from kenshot.tagging.detectors import Detectors, PatchSpace
from kenshot.tagging.manifest import MODEL_STORE, Manifest
from kenshot.tagging.regions import Region, Window, one_for_each_thing

Judge = Callable[[Picture], Awaitable[Answer]]

MOST_SCANS, MOST_JUDGED = 32, 300
LABEL_COLUMNS = 9
LEAST_PROMISE = 0.1
_INSIDE = 0.6  # A box with this share of it in another lies inside that.
_MOST_LABELS_FITTED = 64


class Sighting(NamedTuple):
    label: str
    box: Crop
    chance: float
    candidates: Sequence[Candidate]


class Survey(NamedTuple):
    regions: list[Region]
    """The most promising first."""
    is_truncated: bool


class Finder(nn.Module):
    """Its networks see no embedding, so they serve for any subject."""

    mean: Tensor
    whitener: Tensor

    def __init__(self, space: PatchSpace) -> None:
        super().__init__()
        self.register_buffer("mean", space.mean)
        self.register_buffer("whitener", space.whitener.contiguous())
        self.framing = Network(sliding.COLUMNS)
        """From a box's evidence to its promise."""
        self.naming = Network(LABEL_COLUMNS)
        """From `label_evidence` to whether a region shows that label."""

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
        finder = cls(PatchSpace(weights["mean"], weights["whitener"]))
        finder.load_state_dict(weights)
        return finder.requires_grad_(False)

    @property
    def space(self) -> PatchSpace:
        return PatchSpace(self.mean, self.whitener)

    async def search(
        self, scan: Scan, detectors: Detectors, encoder: Encoder, judge: Judge
    ) -> tuple[list[Sighting], bool]:
        """The surest first, and whether a limit cut it short. No threshold has a say in it."""

        async def sighting(region: Region) -> Sighting:
            return self.name(region, await judge(cut_out(scan.pixels, region.box)), detectors)

        regions, is_truncated = await self.survey(scan, detectors, encoder.scan)
        return distinct(await encoder.map(sighting, regions)), is_truncated

    async def survey(
        self, whole: Scan, detectors: Detectors, scan: Callable[[Picture], Awaitable[Scan]]
    ) -> Survey:
        """The whole picture, and then each part of it that needs a closer look."""
        places, regions = [WHOLE], []
        for place in itertools.islice(places, MOST_SCANS):  # The list grows meanwhile.
            seen = whole if place == WHOLE else await scan(cut_out(whole.pixels, place))
            own = await asyncio.to_thread(self.propose, seen, detectors)
            window = Window(place, seen.pixels.shape[1::-1], seen.patches.shape[1::-1])
            regions += window.whole_things(own)
            places += window.parts(own)
        regions = await asyncio.to_thread(one_for_each_thing, regions)
        return Survey(regions[:MOST_JUDGED], len(regions) > MOST_JUDGED or len(places) > MOST_SCANS)

    def propose(self, scan: Scan, detectors: Detectors) -> list[Region]:
        fits = sliding.slide(self.space.embed(scan.patches), scan.pixels, detectors)
        promises = self.framing(fits.evidence).sigmoid()
        kept = promises > LEAST_PROMISE
        regions = map(
            Region,
            itertools.starmap(Crop, fits.boxes[kept].tolist()),
            promises[kept].tolist(),
            fits.detectors[kept].tolist(),
            (fits.means[kept] @ detectors.directions.T).numpy(),
        )
        return one_for_each_thing(list(regions))

    def name(self, region: Region, answer: Answer, detectors: Detectors) -> Sighting:
        evidence = label_evidence(region, answer, detectors)
        chances = self.naming(torch.tensor(list(evidence.values()))).sigmoid().tolist()
        chance, label = max(zip(chances, evidence, strict=True))
        if answer.reason == "counter_example":  # No likeness outweighs what a user has ruled out.
            chance = min(chance, 1 - answer.unknown_score)
        return Sighting(label, region.box, chance, answer.candidates)


def label_evidence(region: Region, answer: Answer, detectors: Detectors) -> dict[str, list[float]]:
    """For the scorer's candidates, and for the label that the patches are most like."""
    chances, likest = chances_of(answer), int(region.cosines.argmax())
    probabilities = {each.label: each.probability for each in answer.candidates}

    def evidence(label: str) -> list[float]:
        cosine = float(region.cosines[detectors.detector_of[label]])
        return [
            _log_odds(chances.get(label, 0)),
            _log_odds(probabilities.get(label, 0)),
            _log_odds(answer.unknown_score),
            cosine,
            cosine - float(region.cosines[likest]),
            float(region.cosines.mean()),
            _log_odds(region.promise),
            math.log(region.box.area),
            # The scorer expects half its queries to be strangers. Among more labels, fewer are.
            math.log(min(len(detectors.detector_of), _MOST_LABELS_FITTED)),
        ]

    labels = *probabilities, detectors.labels[likest]
    # While an episode changes, the scorer and the detectors may be of different versions.
    return {label: evidence(label) for label in labels if label in detectors.detector_of}


def chances_of(answer: Answer) -> dict[str, float]:
    """For each of its likeliest labels, that it is the truth."""
    if answer.tags is not None:
        return {tag.label: 1 - tag.unknown_score for tag in answer.tags}
    best = max((each.probability for each in answer.candidates), default=1)
    return {x.label: (1 - answer.unknown_score) * x.probability / best for x in answer.candidates}


def _log_odds(chance: float) -> float:
    """Bounded, since a scorer's last digits say nothing."""
    return math.log((chance + 0.002) / (1.002 - chance))


def cut_out(pixels: Pixels, box: Crop) -> Picture:
    """As a file, so that it goes the way of any query."""
    left, top, right, bottom = box.box(pixels.shape[1], pixels.shape[0])
    return Picture.of_bytes("region", plain_file(Image.fromarray(pixels[top:bottom, left:right])))


def distinct(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The surest first, without those that lie in or around a surer one of their label."""
    kept: list[Sighting] = []
    for each in sorted(sightings, key=lambda each: -each.chance):
        rivals = (other.box for other in kept if other.label == each.label)
        if all(max(x.share_in(each.box), each.box.share_in(x)) < _INSIDE for x in rivals):
            kept.append(each)
    return kept


def weights_file(spec: EncoderSpec) -> Path | None:
    """They belong to the network's patches, so every model that is built on it shares them."""
    if not (spec.scans and isinstance(spec.weights, HubWeights)):
        return None
    return MODEL_STORE / "finders" / f"{spec.weights.repository.replace('/', '--')}.safetensors"
