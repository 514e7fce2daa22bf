"""From the detectors' heat maps over a picture to the regions that are worth a closer look."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from kenshot.images.picture import Crop
from kenshot.runtime.encoding import Floats

Mask = NDArray[np.bool_]

INSIDE = 0.6
"""A box with this share of it in another lies inside that."""

_MOST_MAPS = 64
_FINE_STD, _COARSE_STD = 0.5, 1.0  # In patches.
# Peaks are followed while they are warm, but a few always are.
_FEWEST_PEAKS, _MOST_PEAKS, _WARM = 8, 40, 0.25
# As shares of a peak's heat: where its blob may end, and how deep a valley parts two things.
_EDGES, _VALLEY = (0.3, 0.4, 0.5, 0.6), 0.75
# A larger blob shows the same thing if it keeps this share of a smaller one's cosine.
AS_LIKE = 0.85
_LEAST_PATCHES = 3
_MUCH_LARGER = 1.5


class Region(NamedTuple):
    box: Crop
    detector: int
    """The one whose peak it surrounds."""
    peaks: Floats
    """(detectors,): the cosine of each to the patch here that is most like it."""
    cosines: Floats
    """(detectors,): to the mean of the patches."""

    def is_part_of(self, other: "Region") -> bool:
        """As a wheel is of a bus, but not a cat of the couch that it lies on."""
        is_alike = self.cosines[other.detector] > self.cosines[self.detector] / 2
        return bool(is_alike) and self.box.share_in(other.box) > INSIDE


def propose(patches: Tensor, directions: Tensor) -> list[Region]:
    """The hottest first. patches: (rows, columns, patch_dim); directions: (detectors, patch_dim)"""
    maps = _HeatMaps(patches, directions)
    parts: list[Region] = []
    wholes: list[Region] = []
    for part, unparted in maps.blobs():
        if any(map(part.is_part_of, parts)):
            continue
        parts.append(part)
        # A valley may part two things, or run through one. The scorer is shown both readings.
        if _box(unparted).area > _MUCH_LARGER * part.box.area:
            whole = maps.region(unparted, part.detector)
            is_alike = whole.cosines[part.detector] > AS_LIKE * part.cosines[part.detector]
            if is_alike and not any(map(whole.is_part_of, wholes)):
                wholes.append(whole)
    return sorted(parts + wholes, key=lambda each: -each.peaks.max())


class _HeatMaps:
    def __init__(self, patches: Tensor, directions: Tensor) -> None:
        self._patches, self._directions = patches.numpy(), directions
        self._heat: Floats = (patches @ directions.T).numpy()

    def region(self, mask: Mask, detector: int) -> Region:
        cosines = self._directions @ self._mean(mask)
        return Region(_box(mask), detector, self._heat[mask].max(0), cosines.numpy())

    def blobs(self) -> Iterator[tuple[Region, Mask]]:
        """Around each peak in turn: as far as the next valley, and as far as there is heat."""
        hottest = self._heat.max((0, 1)).argsort()[-_MOST_MAPS:]
        fine, coarse = (
            ndimage.gaussian_filter(self._heat[..., hottest], std, axes=(0, 1))
            for std in (_FINE_STD, _COARSE_STD)
        )
        left, summits = fine.max(2), _summits(coarse.max(2))
        for number in range(_MOST_PEAKS):
            peak = divmod(int(left.argmax()), left.shape[1])
            if left[peak] <= (0 if number < _FEWEST_PEAKS else _WARM):
                return
            best = fine[peak].argmax()
            own, smooth, detector = fine[..., best], coarse[..., best], int(hottest[best])
            ridge = _around(peak, smooth >= _VALLEY * smooth[peak])
            hills = (ridge.ravel()[summits] | (summits == summits[peak])) & (left > 0)
            warm = [own >= edge * own[peak] for edge in _EDGES]
            blob = self._largest_alike([_around(peak, hills & each) for each in warm], detector)
            left[blob] = 0
            if blob.sum() >= _LEAST_PATCHES:
                yield self.region(blob, detector), _around(peak, warm[0])

    def _largest_alike(self, masks: list[Mask], detector: int) -> Mask:
        """A background like the supports' is warm too, but dilutes the mean. The largest first."""
        cosines = np.array([float(self._directions[detector] @ self._mean(x)) for x in masks])
        return masks[int((cosines >= AS_LIKE * cosines.max()).argmax())]

    def _mean(self, mask: Mask) -> Tensor:
        return functional.normalize(torch.from_numpy(self._patches[mask].sum(0)), dim=0)


def _summits(heights: Floats) -> NDArray[np.intp]:
    """For each patch, the number of the one at which a steepest climb from it ends."""
    numbers = np.pad(np.arange(heights.size).reshape(heights.shape), 1, "edge")
    around = np.lib.stride_tricks.sliding_window_view(numbers, (3, 3)).reshape(heights.size, -1)
    steps: NDArray[np.intp] = around[np.arange(heights.size), heights.ravel()[around].argmax(1)]
    for _ in range(heights.size.bit_length()):
        steps = steps[steps]
    return steps.reshape(heights.shape)


def _around(peak: tuple[int, int], mask: Mask) -> Mask:
    """The piece of the mask that hangs together with the peak."""
    with_peak = mask.copy()
    with_peak[peak] = True
    pieces, _ = ndimage.label(with_peak)
    return np.asarray(pieces == pieces[peak])


def _box(mask: Mask) -> Crop:
    rows, columns = mask.shape
    ((down, across),) = ndimage.find_objects(mask.view(np.uint8))
    width, height = across.stop - across.start, down.stop - down.start
    return Crop(across.start / columns, down.start / rows, width / columns, height / rows)
