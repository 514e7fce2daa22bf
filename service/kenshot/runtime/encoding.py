"""What runs a backbone, and the made-up pictures on which a fast runtime must agree with torch."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from kenshot.images.patch_pixels import CLOSE_SIZE
from kenshot.images.views import Pixels, View

Floats = NDArray[np.float32]


class Copy(NamedTuple):
    data: bytes
    original_sha256: str


class Encoding(NamedTuple):
    """What a network makes of one picture."""

    features: Floats
    """(features,)"""
    patches: Floats = np.empty((0, 0), np.float32)
    """(patches, patch_dim), row by row; without rows unless they were asked for."""
    copy: Copy | None = None
    """Of the picture as it was decoded, if one was asked for."""
    decoded: bytes | None = None
    """A file that gives the same pixels quickly, if one was asked for and is worth its making."""


class Scan(NamedTuple):
    """A picture that is to be searched."""

    patches: Floats
    """(rows, columns, patch_dim)"""
    pixels: Pixels
    """The picture, large enough to cut regions from."""


class Job(NamedTuple):
    """What is wanted of one picture."""

    view: View
    patch_count: int = 0
    with_copy: bool = False
    later_size: int = 0
    """Of the largest view that may be wanted of it afterwards."""
    with_pixels: bool = False
    """Whether each patch is to be followed by its pixels."""

    @classmethod
    def for_patches(cls, size: int, count: int) -> "Job":
        """Those that a scorer compares. In a close look they have their pixels."""
        return cls(View(size), count, with_pixels=size == CLOSE_SIZE)


class Runtime(Protocol):
    def encode(self, pictures: list[Pixels], patch_count: int) -> list[Encoding]:
        """Encodes pictures of one size, with their first `patch_count` patches."""


# A sound int8 graph keeps about 0.99 on these; a collapsed one falls far below.
MIN_AGREEMENT = 0.975
PROBES = 3


def probe_features(runtime: Runtime, size: int) -> Floats:
    """result: (probes, embed_dim)"""
    encodings = (runtime.encode([draw_probe(seed, size)], 0)[0] for seed in range(PROBES))
    return np.stack([encoding.features for encoding in encodings])


def agreement(features: Floats, reference: Floats) -> float:
    """The least cosine between matching rows; 0 if any is not a number."""
    lengths = np.linalg.norm(features, axis=1) * np.linalg.norm(reference, axis=1)
    return float(np.nan_to_num((features * reference).sum(axis=1) / lengths).min())


def draw_probe(seed: int, size: int) -> Pixels:
    """Flat shapes on a soft background, which rouse a network's outliers as photos do."""
    random = np.random.default_rng(seed)
    colours = random.integers(256, size=(4, 4, 3), dtype=np.uint8)
    image = Image.fromarray(colours).resize((size, size), Image.Resampling.BICUBIC)
    for corners in random.uniform(0, size, (4, 6)):
        ImageDraw.Draw(image).polygon(corners.tolist(), tuple(random.integers(256, size=3)))
    return np.asarray(image)
