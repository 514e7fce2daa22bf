"""Fits the finder's weights anew, and writes them into the package."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.finding import scenes
from benchmarks.finding.scenes import Task
from benchmarks.photos import by_label
from kenshot.evaluation.finding import Photo, Thing
from kenshot.images.picture import Crop, Picture
from kenshot.runtime.caching_encoder import CachingEncoder
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import Scan
from kenshot.scorers.decision import Network
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import Answer
from kenshot.tagging.detectors import (
    Assignment,
    Detectors,
    PatchSpace,
    subject_box,
    subject_weights,
)
from kenshot.tagging.examples import Examples, PreparedEpisode
from kenshot.tagging.finder import Finder, cut_out, label_evidence, weights_file
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.tagging.sliding import slide

SETS = "birds", "flowers", "cars", "clothing", "textures", "scenes"
# The overlaps with a thing at which a box has no promise, and at which it has all.
POOR, EXACT = 0.35, 0.8
POOR_BOXES_KEPT = 0.15
# These scenes hold more strangers than a user's photos do, so a missed thing counts for more.
MISS_COST = 2


def stocked_tasks(data: Path, fitted: list[Photo]) -> Iterator[Task]:
    prints = scenes.cut_outs(fitted)
    for seed, labels in enumerate([48, 32, 24, 8, 4]):
        yield scenes.stocked(prints, labels, 16, seed)
    firsts = {x: [own[0] for own in by_label(data / f"{x}.zip").values()] for x in SETS}
    yield scenes.stocked(firsts["flowers"], 28, 14, seed=5)
    yield scenes.stocked([each for own in firsts.values() for each in own], 40, 20, seed=5)


def pasted_tasks(data: Path, fitted: list[Photo]) -> Iterator[Task]:
    """Their boxes are those of whole photos, with the background around each subject."""
    sets = {name: by_label(data / f"{name}.zip") for name in SETS}
    for name in SETS[:4]:
        path = data / f"{name}.zip"
        pasted = [x for n in (5, 1) for x in scenes.pasted(path, fitted, 1, shots=n, seed=n)]
        yield from [*pasted, scenes.filling(path, pasted[0])]
        yield from scenes.pasted(path, fitted, 1, seed=2)
    every = {name + label: own for name in SETS for label, own in sets[name].items()}
    mixed = {x: every[x] for x in random.Random(0).sample(list(every), 60)}
    for photos, count in (sets["flowers"], 8), (sets["birds"], 8), (mixed, 14):
        enrolled = dict(list(photos.items())[:50])
        shelves = scenes.shelves({label: own[10:] for label, own in photos.items()}, count)
        yield Task(scenes.supports_of(enrolled), shelves)
        yield Task(scenes.packshots_of(enrolled), shelves)
    look_alikes = "car", "truck", "bird", "vase", "potted plant", "person"
    unrelated = [each._replace(things=[]) for each in scenes.without(fitted, *look_alikes)]
    yield Task(scenes.packshots_of(mixed), unrelated)


def everyday_tasks(fitted: list[Photo], others: list[Photo]) -> Iterator[Task]:
    labels = sorted(_labels(fitted, 1) & _labels(others, 2) - {"person", "dining table"})
    random.Random(0).shuffle(labels)
    for start in range(3):
        yield scenes.from_boxes(labels[start::3], others, fitted)


def _labels(photos: Sequence[Photo], least: int) -> set[str]:
    shown = [x for photo in photos for x in {y.label for y in photo.things if y.box.area > 0.015}]
    return {label for label in shown if shown.count(label) >= least} - set(scenes.JUDGED_LABELS)


@dataclass
class Trainer:
    """Takes the service's steps one at a time, since there are no weights yet to join them."""

    encoder: Encoder
    model: Model
    finder: Finder
    scans: dict[Picture, Scan] = field(default_factory=dict)

    async def tightened(self, task: Task) -> Task:
        """With each box drawn around its photo's subject."""

        async def thing_in(photo: Photo, thing: Thing) -> Thing:
            seen = await self.encoder.encode(replace(photo.picture, crop=thing.box), patches=True)
            weights = subject_weights(self.finder.space.embed(seen.patches))
            return thing._replace(box=thing.box.part(subject_box(weights)))

        photos = [x._replace(things=[await thing_in(x, y) for y in x.things]) for x in task.photos]
        return task._replace(photos=photos)

    async def framing_rows(self, task: Task) -> tuple[Tensor, Tensor, Tensor]:
        """Evidence, promise and weight. A stranger that is listed is a thing too."""
        _, detectors = await self.enrol(task.supports)
        rows = []
        for picture, things, _ in task.photos:
            scan = await self.scan(picture)
            fits = slide(self.finder.space.embed(scan.patches), scan.pixels, detectors)
            promises = ((_overlaps(fits.boxes, things) - POOR) / (EXACT - POOR)).clamp(0, 1)
            odds = torch.where(promises > 0, 1, POOR_BOXES_KEPT)
            kept = torch.rand(len(odds)) < odds
            rows.append((fits.evidence[kept], promises[kept], 1 / odds[kept]))
        return tuple(map(torch.cat, zip(*rows, strict=True)))

    async def naming_rows(self, task: Task) -> tuple[Tensor, Tensor, Tensor]:
        """Evidence, truth and weight. Each task counts the same, and so nearly does each photo."""
        prepared, detectors = await self.enrol(task.supports)
        rows = []
        for picture, things, _ in task.photos:
            scan = await self.scan(picture)
            regions, _ = await self.finder.survey(scan, detectors, self.encoder.scan)
            for region in regions:
                answer = await self.judge(prepared, cut_out(scan.pixels, region.box))
                shown = {each.label for each in things if _shows(region.box, each.box)}
                for label, evidence in label_evidence(region, answer, detectors).items():
                    rows.append((evidence, float(label in shown), len(regions) ** -0.5))
        evidence, truth, weights = map(torch.tensor, zip(*rows, strict=True))
        return evidence, truth, weights / weights.sum() * torch.where(truth > 0, MISS_COST, 1)

    async def scan(self, picture: Picture) -> Scan:
        if picture not in self.scans:
            self.scans[picture] = await self.encoder.scan(picture)
        return self.scans[picture]

    async def judge(self, prepared: PreparedEpisode, region: Picture) -> Answer:
        async def score(stage, encoding):
            return self.model.answer_in_stage(prepared, stage, [encoding])[0]

        arguments = prepared, region, self.encoder, score
        return (await self.model.answer_picture(*arguments, may_reject_early=False))[0]

    async def enrol(self, supports: list[Picture]) -> tuple[PreparedEpisode, Detectors]:
        labels, features, templates = [each.label for each in supports], [], {}
        for row, support in enumerate(supports):
            copy = Picture.of_bytes("copy", (await self.encoder.copy(support)).data)
            looks = [spec.looks[0] for spec in self.encoder.specs]
            seen = await self.encoder.query(copy, looks).seen_in(looks)
            features.append(seen.features[: self.model.manifest.support_shape[1]])
            patches = (await self.encoder.encode(copy, patches=True)).patches
            templates[row] = self.finder.space.template(copy.read(), patches, bool(support.crop))
        examples = Examples(list(map(str, templates)), labels, np.stack(features)[:, None])
        detectors = Assignment.of(labels, np.stack(features)).detectors(templates)
        return self.model.prepare(self.model.default_scorer, examples), detectors


def _overlaps(boxes: Tensor, things: Sequence[Thing]) -> Tensor:
    """Each box's greatest intersection over union with a thing."""
    truth = torch.tensor([(0.0, 0, 0, 0), *(astuple(each.box) for each in things)])[:, None]
    ends = (boxes[:, :2] + boxes[:, 2:]).minimum(truth[..., :2] + truth[..., 2:])
    shared = (ends - boxes[:, :2].maximum(truth[..., :2])).clamp_min(0).prod(2)
    return (shared / (boxes[:, 2:].prod(1) + truth[..., 2:].prod(2) - shared)).amax(0)


def _shows(box: Crop, truth: Crop) -> bool:
    return box.overlap(truth) > 0.3 or box.share_in(truth) > 0.7


def train(network: Network, rows: Sequence[tuple[Tensor, ...]], steps: int, decay: float) -> None:
    evidence, truth, weights = map(torch.cat, zip(*rows, strict=True))
    network.requires_grad_().standardise_to(evidence)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps)
    for batch in torch.randint(len(truth), (steps, 512)):
        optimiser.zero_grad()
        logits = network(evidence[batch])
        functional.binary_cross_entropy_with_logits(logits, truth[batch], weights[batch]).backward()
        optimiser.step()
        schedule.step()
    network.requires_grad_(False)
    print(f"fitted on {len(truth):,} rows", flush=True)


async def fit(data: Path) -> None:
    """Nothing here is searched for when the finder is measured."""
    torch.manual_seed(0)
    manifest, (fitted, others) = Manifest.find(DEFAULT_MODEL), scenes.everyday_halves(data)
    async with CachingEncoder(manifest.encoders, EncoderOptions()).running() as encoder:
        scans = {photo.picture: await encoder.scan(photo.picture) for photo in fitted}
        space = PatchSpace.fit(np.concatenate([np.vstack(x.patches) for x in scans.values()]))
        trainer = Trainer(encoder, Model.load(manifest), finder := Finder(space), scans)
        stocked, pasted = list(stocked_tasks(data, fitted)), list(pasted_tasks(data, fitted))
        everyday = list(everyday_tasks(fitted, others))
        tasks = [*stocked, *[await trainer.tightened(each) for each in pasted], *everyday]
        train(finder.framing, [await trainer.framing_rows(each) for each in tasks], 4000, 0.1)
        # A few shelves have regions enough.
        tasks = [*(each._replace(photos=each.photos[:4]) for each in stocked), *pasted, *everyday]
        train(finder.naming, [await trainer.naming_rows(each) for each in tasks], 600, 1.0)
    safetensors.torch.save_file(finder.state_dict(), weights_file(manifest.encoders[0]))
