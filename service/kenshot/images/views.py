"""The square of pixels that a network sees of a picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

# Part of every fingerprint. Raise it when the same file would give other pixels.
PREPROCESSING_VERSION = 1
IMAGENET_MEAN = 0.485, 0.456, 0.406
IMAGENET_STD = 0.229, 0.224, 0.225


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
