"""Labelled pictures held in memory as a network sees them, for training a whole encoder."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from kenshot.encoders import jobs
from kenshot.encoders.views import View
from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.decoding import MAX_PIXELS
from kenshot.images.labelled import read_collection
from kenshot.images.picture import Picture

MIN_CLASSES = 2


@dataclass(frozen=True)
class PixelSet:
    classes: Sequence[Tensor]
    """Each is (pictures, size, size, 3), as bytes, with at least two pictures."""

    @classmethod
    def read(cls, paths: Sequence[Path], size: int) -> Self:
        """In the order of the labels. One with a single picture can teach nothing."""
        classes = collections.defaultdict(list)
        for path in paths:
            pictures = read_collection(path).pictures
            for picture in tqdm(pictures, f"Reading {path.name}", disable=None, leave=False):
                if picture.label is not None:
                    classes[path, picture.label].append(_pixels(picture, size))
        return cls([torch.stack(pixels) for pixels in classes.values() if len(pixels) > 1])

    def split(self, held_out_share: float, seed: int) -> tuple[Self, Self]:
        """The classes to train on, and those to validate on."""
        if len(self.classes) < 2 * MIN_CLASSES:
            raise InvalidError(
                "too_few_labels",
                f"Training an encoder needs at least {2 * MIN_CLASSES} folders of two pictures "
                f"or more, a folder for each label, but there are {len(self.classes)}.",
            )
        order = np.random.default_rng(seed).permutation(len(self.classes))
        classes = [self.classes[number] for number in order]
        count = max(MIN_CLASSES, round(held_out_share * len(classes)))
        return type(self)(classes[count:]), type(self)(classes[:count])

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
