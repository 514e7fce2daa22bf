"""Episodes with photos to search: real ones, and ones that are put together from the image sets."""

import io
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from benchmarks.photos import by_label
from kenshot.evaluation.finding import Photo, Thing, read_photos, take_supports
from kenshot.images.picture import WHOLE, Crop, Picture
from tests.pictures import saved

Photos = dict[str, list[bytes]]

JUDGED_LABELS = "dog", "cat", "bus", "train", "tv", "laptop", "clock", "umbrella", "toilet"
JUDGED_LABELS += "teddy bear", "bicycle", "couch"
_FOR_SUPPORTS = 10  # A label's first photos are supports, and the rest are searched for.
_TILE = 260


class Task(NamedTuple):
    supports: list[Picture]
    photos: list[Photo]


def everyday_halves(data: Path) -> tuple[list[Photo], list[Photo]]:
    """The one that the finder is fitted on, and the one that it is not."""
    photos = read_photos(data / "everyday.zip")
    return photos[::2], photos[1::2]


def without(photos: Sequence[Photo], *labels: str) -> list[Photo]:
    return [each for each in photos if not {thing.label for thing in each.things} & set(labels)]


def supports_of(photos: Photos, shots: int = 1) -> list[Picture]:
    return [_support(label, each) for label, own in photos.items() for each in own[:shots]]


def pasted(
    path: Path, backdrops: Sequence[Photo], episodes: int, shots: int = 5, seed: int = 0
) -> Iterator[Task]:
    """Each has five labels, and ten photos with one of them or of five others at a tenth."""
    photos, chance = by_label(path), random.Random(f"{path.stem}{seed}")
    for _ in range(episodes):
        labels = chance.sample(list(photos), 10)
        supports = [
            _support(label, each)
            for label in labels[:5]
            for each in chance.sample(photos[label][:_FOR_SUPPORTS], shots)
        ]
        scenes = [
            _paste(chance.choice(backdrops), chance.choice(photos[x][_FOR_SUPPORTS:]), x, chance)
            for x in labels
        ]
        yield Task(supports, scenes)


def filling(path: Path, task: Task) -> Task:
    """The same episode with plain photos of its labels, and of five others."""
    photos, known = by_label(path), sorted({each.label for each in task.supports})
    labels = known + [label for label in photos if label not in known][:5]
    plain = [Photo(Picture.of_bytes(x, photos[x][-1]), [Thing(x, WHOLE)]) for x in labels]
    return Task(task.supports, plain)


def shelves(products: Photos, count: int, seed: int = 0) -> list[Photo]:
    """Each has a photo of 6 to 12 products, side by side."""
    chance, made = random.Random(seed), []
    for _ in range(count):
        rows, columns = chance.choice([(2, 3), (2, 4), (3, 3), (2, 5), (3, 4)])
        shelf, things = Image.new("RGB", (columns * _TILE, rows * _TILE)), []
        for number, label in enumerate(chance.sample(list(products), rows * columns)):
            row, column = divmod(number, columns)
            tile = _opened(chance.choice(products[label])).resize((_TILE, _TILE))
            shelf.paste(tile, (column * _TILE, row * _TILE))
            things.append(Thing(label, Crop(column / columns, row / rows, 1 / columns, 1 / rows)))
        made.append(_photo(shelf, things))
    return made


def from_boxes(labels: Sequence[str], enrolled: Sequence[Photo], searched: list[Photo]) -> Task:
    return Task(take_supports(enrolled, labels)[0], searched)


def with_three(backdrop: Picture, things: Sequence[bytes]) -> Picture:
    """Each at a tenth, apart from the others."""
    scene = _opened(backdrop.read()).resize((640, 480))
    for data, corner in zip(things, [(20, 30), (230, 280), (440, 60)], strict=True):
        scene.paste(_opened(data).resize((175, 175)), corner)
    return _photo(scene, []).picture


def _paste(backdrop: Photo, data: bytes, label: str, chance: random.Random) -> Photo:
    scene, thing = _opened(backdrop.picture.read()), _opened(data)
    scale = math.sqrt(0.1 * scene.width * scene.height / thing.width / thing.height)
    width, height = (min(a, round(b * scale)) for a, b in zip(scene.size, thing.size, strict=True))
    x, y = chance.randint(0, scene.width - width), chance.randint(0, scene.height - height)
    scene.paste(thing.resize((width, height), Image.Resampling.LANCZOS), (x, y))
    box = Crop(x / scene.width, y / scene.height, width / scene.width, height / scene.height)
    return _photo(scene, [Thing(label, box)])


def _support(label: str, data: bytes) -> Picture:
    return replace(Picture.of_bytes(label, data), label=label)


def _photo(image: Image.Image, things: list[Thing]) -> Photo:
    return Photo(Picture.of_bytes("scene", saved(image, quality=90)), things)


def _opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data)).convert("RGB")
