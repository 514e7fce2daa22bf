"""Labelled pictures held in memory as a network sees them, for training a whole encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from kenshot.encoders import jobs
from kenshot.encoders.views import View
from kenshot.errors import BadPictureError
from kenshot.images.limits import MAX_PIXELS
from kenshot.images.picture import Picture
from kenshot.training.splits import Sets, classes_of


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
    try:
        return torch.tensor(jobs.pixels(picture.read(), None, MAX_PIXELS, View(size)))
    except BadPictureError as error:
        raise BadPictureError(error.code, f"{picture.name}: {error}") from error
