"""From the many boxes that templates fit to one region for each thing, in a picture or a part."""

import itertools
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kenshot.images.picture import WHOLE, Crop
from kenshot.runtime.encoding import Floats

# A box is dropped when better ones have taken this share of it.
_TAKEN = 0.4
# Boxes with this overlap are guesses at the same outline, and their mean is a better one.
_SAME_OUTLINE = 0.6
_PART = 0.6  # Of a window's side, so that what one part cuts through is whole in the next.
_WIDEST = 3.0
_LEAST_PIXELS = 168**2
# A thing that is fewer patches across may be two, and others like it may have been missed.
_THIN, _WORTH_A_LOOK = 3.0, 0.3
# In fewer pixels the scorer cannot name a thing, so a closer look would only break up a heap.
_LEAST_THING_PIXELS = 64**2


class Region(NamedTuple):
    box: Crop
    promise: float
    """From 0 to 1: how closely the box is expected to fit one whole thing."""
    detector: int
    """The one whose template fits there."""
    cosines: Floats
    """(detectors,): of each to the mean of the patches."""


def one_for_each_thing(regions: Sequence[Region]) -> list[Region]:
    """The most promising first."""
    if not (regions := sorted(regions, key=lambda each: -each.promise)):
        return []
    boxes = np.array([astuple(each.box) for each in regions])
    promises, areas = np.array([each.promise for each in regions]), boxes[:, 2:].prod(1)
    cosines = np.stack([each.cosines for each in regions])
    own = np.array([each.cosines[each.detector] for each in regions])
    taken, kept = np.zeros(len(regions)), []
    for number, region in enumerate(regions):
        if taken[number] < _TAKEN:
            shared = _shared_areas(boxes, boxes[number])
            overlaps = shared / (areas + areas[number] - shared)
            # A wheel is a part of a bus, but a cat is no part of the couch that it lies on.
            is_alike = cosines[:, region.detector] > own / 2
            taken += np.where(is_alike, shared / np.minimum(areas, areas[number]), overlaps)
            mean = np.average(boxes, 0, promises**2 * (overlaps > _SAME_OUTLINE))
            kept.append(region._replace(box=Crop(*mean.tolist())))
    return kept


def _shared_areas(boxes: NDArray[np.float64], box: NDArray[np.float64]) -> NDArray[np.float64]:
    ends = np.minimum(boxes[:, :2] + boxes[:, 2:], box[:2] + box[2:])
    return np.asarray((ends - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(1))


class Window(NamedTuple):
    """A picture, or a part of it, that has been scanned."""

    place: Crop
    size: tuple[int, int]
    """Its width and height in pixels."""
    grid: tuple[int, int]
    """The same in patches."""

    def whole_things(self, regions: Sequence[Region]) -> list[Region]:
        """Those that a part shows whole and large enough, in fractions of the picture."""
        if self.place == WHOLE:
            return list(regions)
        x, y = self.place.width / self.grid[0] / 2, self.place.height / self.grid[1] / 2
        ends = _ends(self.place)
        is_cut = (ends > 1e-6) & (ends < 1 - 1e-6)
        large = filter(self._can_be_named, regions)
        placed = (each._replace(box=self.place.part(each.box)) for each in large)
        return [
            each for each in placed if (abs(_ends(each.box) - ends) > (x, y, x, y))[is_cut].all()
        ]

    def parts(self, regions: Sequence[Region]) -> list[Crop]:
        """Those that need their own scan: all of a long window, else those with thin things."""
        width, height = self.size
        across = _PART if 2 * width > height else 1
        down = _PART if 2 * height > width else 1
        if across * width * down * height < _LEAST_PIXELS:
            return []
        corners = set(itertools.product((0, 1 - across), (0, 1 - down)))
        if max(self.size) <= _WIDEST * min(self.size):
            corners = {
                ((1 - across) * (2 * x + width > 1), (1 - down) * (2 * y + height > 1))
                for x, y, width, height in (
                    astuple(each.box) for each in regions if self._is_thin(each)
                )
            }
        return [self.place.part(Crop(x, y, across, down)) for x, y in sorted(corners)]

    def _is_thin(self, region: Region) -> bool:
        patches = min(region.box.width * self.grid[0], region.box.height * self.grid[1])
        return patches < _THIN and region.promise > _WORTH_A_LOOK and self._can_be_named(region)

    def _can_be_named(self, region: Region) -> bool:
        return region.box.area * self.size[0] * self.size[1] >= _LEAST_THING_PIXELS


def _ends(box: Crop) -> NDArray[np.float64]:
    return np.array([box.x, box.y, box.x + box.width, box.y + box.height])
