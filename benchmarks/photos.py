"""The pictures that the benchmarks send."""

import io
import itertools
import random
from pathlib import Path

from PIL import Image

from kenshot.images.labelled import read_collection
from tests.pictures import saved


def by_label(path: Path) -> dict[str, list[bytes]]:
    pictures = read_collection(path).pictures
    groups = itertools.groupby(pictures, lambda picture: picture.label)
    return {label: [picture.read() for picture in group] for label, group in groups}


def small_photos(data: Path) -> list[bytes]:
    """Grocery and birds, shuffled: about 224 pixels on the short side."""
    sets = (by_label(data / name).values() for name in ("grocery.zip", "birds.zip"))
    photos = [photo for groups in sets for group in groups for photo in group]
    random.Random(0).shuffle(photos)
    return photos


def large_photos(data: Path) -> list[bytes]:
    """A 12-megapixel JPEG as its camera wrote it."""
    return [(data / "cameras" / "compact-12mp.jpg").read_bytes()]


def five_by_five(data: Path) -> dict[str, bytes]:
    """Five photos each of five flowers, by their paths in a folder per label."""
    flowers = itertools.islice(by_label(data / "flowers.zip").items(), 5)
    return {f"{label}/{n}.jpg": photos[n] for label, photos in flowers for n in range(5)}


def resaved(photo: bytes, kind: str) -> bytes:
    return saved(Image.open(io.BytesIO(photo)), kind)
