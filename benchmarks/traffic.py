"""The episodes and the requests of `compare`, on subjects that no shipped weights were fitted to.

The packshots are left out, because their products are those of a set that was fitted on.
"""

import hashlib
import io
import json
import random
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import photos
from tests.pictures import saved

WAYS, SHOTS, KNOWN, UNRELATED = 5, 5, 20, 19
SHORT_SIDE, LEAST_BOX_SIDE, LEAST_BOXES = 224, 48, SHOTS + 3
# What miniImageNet's test classes show too, so that a photo of it is not unrelated to them.
_IN_MINI_IMAGENET = {"book", "bowl", "bus", "cake", "dog", "vase"}
# With this grain, an enlarged photo takes about as many bytes as the camera's.
_GRAIN, _LARGE_QUALITY, _LARGE_SIZE = 4, 92, (4000, 3000)


class Request(NamedTuple):
    episode: str
    photo: bytes
    truth: str | None
    """None for a stranger."""


@dataclass(frozen=True)
class Episode:
    id: str
    subject: str
    supports: dict[str, bytes]
    """By their paths in a folder per label."""
    look_alikes: list[Request]
    """Half have its labels, and half other labels of its set."""
    library: list[Request]
    """One has a label, and the rest are unrelated photos."""


class Everyday:
    """Photos of everyday scenes, with boxes around their objects."""

    def __init__(self, data: Path) -> None:
        self._archive = zipfile.ZipFile(data / "everyday.zip")
        self._boxes = json.loads(self._archive.read("boxes.json"))

    def objects(self) -> dict[str, list[bytes]]:
        """By label, its largest box in each photo, cut out."""
        by_label = defaultdict(list)
        for name, boxes in self._boxes.items():
            photo, by_area = self._open(name), sorted(boxes, key=lambda x: np.prod(x["box"][2:]))
            for label, box in {each["label"]: each["box"] for each in by_area}.items():
                left, top, width, height = np.multiply(box, 2 * photo.size)
                if min(width, height) >= LEAST_BOX_SIDE:
                    by_label[label].append(
                        _small(photo.crop((left, top, left + width, top + height)))
                    )
        return {label: each for label, each in by_label.items() if len(each) >= LEAST_BOXES}

    def unrelated(self, labels: set[str], count: int, draws: random.Random) -> list[Image.Image]:
        related = labels | _IN_MINI_IMAGENET
        names = [
            n for n, each in self._boxes.items() if not any(x["label"] in related for x in each)
        ]
        return list(map(self._open, draws.sample(names, count)))

    def _open(self, name: str) -> Image.Image:
        return Image.open(self._archive.open(name)).convert("RGB")


def draw_rounds(data: Path, count: int) -> list[list[Episode]]:
    """For each round, an episode of each subject."""
    everyday, cameras, draws = Everyday(data), defaultdict(list), random.Random(0)
    for label, pictures in photos.by_label(data / "webcams.zip").items():
        camera = label.partition("-")[0]  # By day and by night.
        cameras[camera] += [_small(Image.open(io.BytesIO(picture))) for picture in pictures]
    subjects = {
        "miniimagenet": photos.by_label(data / "miniimagenet-test.zip"),
        "objects": everyday.objects(),
        "tiles": photos.by_label(data / "tiles.zip"),
        "webcams": cameras,
    }
    return [[_draw(*each, everyday, draws) for each in subjects.items()] for _ in range(count)]


def large_library(data: Path, episodes: list[Episode]) -> list[Request]:
    """Library traffic at 12 megapixels: one camera's photo, and others that are enlarged."""
    grain = np.random.default_rng(0).normal(0, _GRAIN, _LARGE_SIZE[::-1]).astype(np.int16)

    def enlarged(image: Image.Image) -> bytes:
        pixels = np.asarray(image.convert("RGB").resize(_LARGE_SIZE)) + grain[..., None]
        return saved(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), quality=_LARGE_QUALITY)

    labels = {path.partition("/")[0] for episode in episodes for path in episode.supports}
    scenes = Everyday(data).unrelated(labels, UNRELATED - 1, random.Random(0))
    unrelated, requests = [*photos.large_photos(data), *map(enlarged, scenes)], []
    for episode in episodes:
        known = episode.library[0]
        requests.append(known._replace(photo=enlarged(Image.open(io.BytesIO(known.photo)))))
        requests += [Request(episode.id, photo, None) for photo in unrelated]
    return requests


def _draw(
    subject: str, by_label: dict[str, list[bytes]], everyday: Everyday, draws: random.Random
) -> Episode:
    labels = draws.sample(sorted(by_label), min(WAYS, len(by_label) // 2))
    shuffled = {label: draws.sample(each, len(each)) for label, each in sorted(by_label.items())}
    supports = {f"{x}/{n}.jpg": shuffled[x][n] for x in labels for n in range(SHOTS)}
    # Named for what it holds, so that what was enrolled for an earlier run can be used again.
    name = f"{subject}-{hashlib.sha256(repr(supports).encode()).hexdigest()[:8]}"
    known = _evenly({label: shuffled[label][SHOTS:] for label in labels}, KNOWN)
    others = draws.sample([x for x in shuffled if x not in labels], len(labels))
    strangers = _evenly({label: shuffled[label] for label in others}, len(known))
    look_alikes = [Request(name, photo, label) for label, photo in known]
    scenes = everyday.unrelated(set(labels), UNRELATED, draws)
    library = [draws.choice(look_alikes), *(Request(name, _small(x), None) for x in scenes)]
    look_alikes += [Request(name, photo, None) for _, photo in strangers]
    draws.shuffle(look_alikes)
    return Episode(name, subject, supports, look_alikes, library)


def _evenly(by_label: dict[str, list[bytes]], count: int) -> list[tuple[str, bytes]]:
    """A photo of each label in turn."""
    turns = ((x, each[n]) for n in range(count) for x, each in by_label.items() if n < len(each))
    return list(turns)[:count]


def _small(image: Image.Image) -> bytes:
    scale = min(1, SHORT_SIDE / min(image.size))
    return saved(image.resize([round(side * scale) for side in image.size]), quality=90)
