"""The pixels that a network sees of a picture."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

# Part of every fingerprint. Raise it when the same file would give other pixels.
PREPROCESSING_VERSION = 1
IMAGENET_MEAN = 0.485, 0.456, 0.406
IMAGENET_STD = 0.229, 0.224, 0.225

_WIDE_GRIDS = (21, 28), (20, 29), (18, 32), (14, 42)
SCAN_GRIDS = (24, 24), *_WIDE_GRIDS, *((columns, rows) for rows, columns in _WIDE_GRIDS)
"""The rows and columns of patches in which a picture is searched. They all cost about the same."""


@dataclass(frozen=True)
class View:
    """The middle `1 / zoom` of a picture, squashed to a square of `size` pixels."""

    size: int
    zoom: float = 1.0
    mirrored: bool = False

    def of(self, image: Image.Image) -> Pixels:
        margin = (1 - 1 / self.zoom) / 2
        left, top = margin * image.width, margin * image.height
        box = left, top, image.width - left, image.height - top
        pixels = np.asarray(image.resize((self.size, self.size), Image.Resampling.BICUBIC, box))
        return np.ascontiguousarray(pixels[:, ::-1]) if self.mirrored else pixels


def scan_view(image: Image.Image, stride: int) -> Pixels:
    """The whole picture, in the one of `SCAN_GRIDS` that is nearest to its own shape."""
    shape = image.height / image.width
    rows, columns = min(SCAN_GRIDS, key=lambda grid: abs(math.log(grid[0] / grid[1] / shape)))
    return np.asarray(image.resize((columns * stride, rows * stride), Image.Resampling.BICUBIC))
