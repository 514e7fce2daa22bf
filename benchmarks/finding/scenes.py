"""Episodes with photos to search: real ones, and ones that are put together from the image sets."""

import io
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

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


def packshots_of(photos: Photos) -> list[Picture]:
    """One of each label, which looks as little like its other photos as a catalogue's would."""
    chance = random.Random(0)
    products = {label: _product(_opened(own[0]), chance) for label, own in photos.items()}
    return [_support(label, _packshot(each, chance)) for label, each in products.items()]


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
    photos = [x._replace(things=[y for y in x.things if y.label in labels]) for x in searched]
    return Task(take_supports(enrolled, labels)[0], photos)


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


def cut_outs(photos: Sequence[Photo]) -> list[bytes]:
    """The things in them that are large enough to be printed on a product, at most one a label."""
    cut = []
    for photo in photos:
        image = _opened(photo.picture.read())
        boxes = {x.label: x.box for x in photo.things if 0.02 < x.box.area < 0.5}
        wanted = [box for label, box in boxes.items() if label not in JUDGED_LABELS]
        cut += [saved(image.crop(box.box(*image.size)), quality=90) for box in wanted]
    return cut


def stocked(prints: Sequence[bytes], labels: int, count: int, seed: int = 0) -> Task:
    """Rows of made-up products that touch, each with one packshot. A fifth are not enrolled."""
    chance = random.Random(seed)
    chosen = chance.sample(prints, labels * 5 // 4)
    products = {str(n): _product(_opened(each), chance) for n, each in enumerate(chosen)}
    supports = [_support(str(n), _packshot(products[str(n)], chance)) for n in range(labels)]
    return Task(supports, [stock(products, chance.choice(prints), chance) for _ in range(count)])


def stock(products: dict[str, Image.Image], wall: bytes, chance: random.Random) -> Photo:
    """No product shows its packshot's pixels: each is turned, lit and blurred in its own way."""
    rows, width, height = chance.choice([1, 1, 2, 2, 3, 4]), 1200, chance.choice([500, 700, 900])
    detail = chance.choice([1, 4, 200])
    shelf, things = _opened(wall).resize((detail, detail)).resize((width, height)), []
    for row in range(rows):
        left = chance.randint(0, width // 8)
        while left < width and (not things or chance.random() > 0.1):
            label, side = chance.choice(list(products)), chance.uniform(0.6, 0.95) * height / rows
            gap = chance.choice([0, 0, 0.05, 0.3])
            for _ in range(chance.randint(1, 4)):
                seen = _as_seen(products[label], side, chance)
                if left + seen.width <= width:
                    top = (row + 1) * height // rows - seen.height
                    shelf.paste(seen, (left, top), seen)
                    box = left / width, top / height, seen.width / width, seen.height / height
                    things.append(Thing(label, Crop(*box)))
                left += round(seen.width * (1 + gap))
    return _photo(shelf, things)


def _product(photo: Image.Image, chance: random.Random) -> Image.Image:
    """A packet, something round or something lumpy, with the photo's middle printed on it."""
    size = round(300 * chance.choice([0.35, 0.4, 0.5, 0.7, 1, 1, 1.5])), 300
    product = ImageOps.fit(photo, size, bleed=0.1)
    pen = ImageDraw.Draw(outline := Image.new("L", size))
    if chance.random() < 0.6:
        pen.rounded_rectangle((0, 0, *size), chance.choice([0, 0.1, 0.5]) * min(size), 255)
    else:
        turns = np.exp(1j * np.linspace(0, math.tau, 12, endpoint=False))
        corners = [(1 + 1j + turn * chance.uniform(0.6, 1.1)) / 2 for turn in turns]
        pen.polygon([(x.real * size[0], x.imag * size[1]) for x in corners], 255)
    product.putalpha(outline)
    return product


def _packshot(product: Image.Image, chance: random.Random) -> bytes:
    side = round(max(product.size) * chance.uniform(1.03, 1.3))
    page = Image.new("RGB", (side, side), "white")
    page.paste(product, ((side - product.width) // 2, (side - product.height) // 2), product)
    return saved(page, quality=90)


def _as_seen(product: Image.Image, side: float, chance: random.Random) -> Image.Image:
    turned = product.rotate(chance.gauss(0, 3), Image.Resampling.BILINEAR, expand=True)
    turned = turned.crop(turned.getbbox())
    scale = side / max(turned.size)
    size = round(turned.width * scale * chance.uniform(0.8, 1.1)), round(turned.height * scale)
    *colours, outline = turned.resize(size).split()
    light = chance.uniform(0.6, 1.1)
    gains = [light * chance.uniform(0.9, 1.1) for _ in colours]
    lit = np.stack(colours, axis=2) * gains
    seen = Image.fromarray(lit.clip(0, 255).astype(np.uint8))
    seen = seen.filter(ImageFilter.GaussianBlur(chance.uniform(0, side / 150)))
    seen.putalpha(outline)
    return seen
