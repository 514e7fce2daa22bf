"""Boxes on a grid of cells. With its spans as weights, a box's mean is two matrix products."""

import functools
import math
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from kenshot.images.picture import Crop

_SHORTEST, _GROWTH = 1.5, 1.22
_STEPS_PER_LENGTH, _LEAST_STEP = 6, 0.5


class Spans(NamedTuple):
    """Stretches of a row of cells, in fractions of it."""

    starts: Tensor
    lengths: Tensor

    @classmethod
    @functools.cache
    def along(cls, cells: int) -> Self:
        """Of every length, at every place. An empty one parts each length from the next."""
        starts, lengths = [], []
        for length in np.geomspace(
            _SHORTEST, cells, round(math.log(cells / _SHORTEST, _GROWTH)) + 1
        ):
            steps = math.ceil((cells - length) / max(_LEAST_STEP, length / _STEPS_PER_LENGTH))
            starts += [*np.linspace(0, cells - length, steps + 1), 0]
            lengths += [length] * (steps + 1) + [0]
        return cls(torch.tensor(starts).float() / cells, torch.tensor(lengths).float() / cells)

    def bands(self, cuts: Tensor, cells: int) -> Tensor:
        """Each cell's share in each band between two cuts. What lies outside the row counts as 0.

        cuts: in lengths from a span's start; result: (spans, bands, cells)
        """
        edges = cells * (self.starts[:, None] + self.lengths[:, None] * cuts)[..., None]
        first, last, places = edges[:, :-1], edges[:, 1:], torch.arange(cells)
        inside = last.minimum(places + 1) - first.maximum(places)
        return inside.clamp_min(0) / (last - first).clamp_min(1e-6)

    def parts(self, count: int, cells: int) -> Tensor:
        """The `bands` that divide each span evenly."""
        return self.bands(torch.linspace(0, 1, count + 1), cells)


def box_around(mask: NDArray[np.bool_]) -> Crop:
    rows, columns = mask.shape
    ((down, across),) = ndimage.find_objects(mask.view(np.uint8))
    width, height = across.stop - across.start, down.stop - down.start
    return Crop(across.start / columns, down.start / rows, width / columns, height / rows)
