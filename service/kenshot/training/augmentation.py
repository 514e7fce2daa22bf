"""Labelled pictures as pixels in memory, and their augmentation, for training a backbone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from kenshot.evaluation.datasets import Sets, classes_of, naming
from kenshot.images.picture import MAX_PIXELS, Picture
from kenshot.images.views import View
from kenshot.runtime import jobs
from kenshot.runtime.encoding import Job


@dataclass(frozen=True)
class PixelSet:
    classes: Sequence[Tensor]
    """Each is (pictures, size, size, 3), as bytes, with at least two pictures."""

    @classmethod
    def of(cls, sets: Sets, size: int) -> Self:
        classes = [each for pictures in sets.values() for each in classes_of(pictures)]
        bar = tqdm(classes, "Reading labels", disable=None, leave=False)
        return cls([torch.stack([_pixels(picture, size) for picture in each]) for each in bar])

    def draw(self, random: np.random.Generator, labels: Sequence[int], count: int) -> Tensor:
        """Pictures that differ, as far as a class has enough.

        result: (labels, count, size, size, 3)
        """
        classes = [self.classes[label] for label in labels]
        return torch.stack(
            [pixels[np.resize(random.permutation(len(pixels)), count)] for pixels in classes]
        )

    def episode(self, random: np.random.Generator, ways: int, count: int) -> Tensor:
        """`draw`, of `ways` different classes or all that there are."""
        return self.draw(random, random.permutation(len(self.classes))[:ways].tolist(), count)


def _pixels(picture: Picture, size: int) -> Tensor:
    with naming(picture):
        return torch.tensor(jobs.pixels(picture.read(), None, MAX_PIXELS, Job(View(size))).pixels)


SYMMETRIES = 8
GLYPH_WARP = 0.07
PHOTO_WARP = 0.08
PHOTO_ZOOM = 0.85
SHADING = 0.04


def vary_glyphs(pixels: Tensor, symmetries: Tensor) -> Tensor:
    """Another hand, pen and light, after one of the square's symmetries for each picture.

    Pictures half a batch apart get similar pens, as one user's supports and queries would.
    """
    angle, sign = symmetries % 4 * math.pi / 2, 1 - symmetries // 4 * 2
    turns = torch.stack([sign * angle.cos(), -angle.sin(), sign * angle.sin(), angle.cos()], dim=1)
    grey = pixels.float().mean(dim=-1)[:, None]
    grey, grid = _warp(grey, turns.view(-1, 2, 2), GLYPH_WARP)
    pens = _noise(grey, 1, 1, 1)
    boldness = (0.4 * (pens + pens.roll(len(pens) // 2, 0)) + 0.1 * pens - 0.4).clamp(0, 1)
    grey = grey.lerp(-functional.max_pool2d(-grey, 3, stride=1, padding=1), boldness)
    light = 1 + SHADING * (grid * _noise(grey, 1, 1, 2)).sum(dim=-1, keepdim=True)
    return grey.permute(0, 2, 3, 1) * light


def vary_photos(pixels: Tensor) -> Tensor:
    """Another framing and colour balance, and a mirror image half of the time."""
    maps = pixels.float().permute(0, 3, 1, 2)
    signs = functional.pad(_noise(maps, 1).sign(), (0, 1), value=1)
    maps, _ = _warp(maps, PHOTO_ZOOM * signs.diag_embed(), PHOTO_WARP)
    gain = 1 + 0.15 * _noise(maps, 1, 1, 1) + 0.04 * _noise(maps, 3, 1, 1)
    return (maps * gain).clamp(0, 255).permute(0, 2, 3, 1)


def _warp(maps: Tensor, linear: Tensor, strength: float) -> tuple[Tensor, Tensor]:
    """The maps under `linear` and a random affine change, and the places that were sampled."""
    change = torch.eye(2, 3, device=maps.device) + strength * _noise(maps, 2, 3)
    grid = functional.affine_grid(linear @ change, list(maps.shape), align_corners=False)
    warped = functional.grid_sample(maps, grid, "bicubic", "border", align_corners=False)
    return warped.clamp(0, 255), grid


def _noise(maps: Tensor, *shape: int) -> Tensor:
    return torch.randn(len(maps), *shape, device=maps.device)
