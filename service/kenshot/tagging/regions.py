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

MOST_PEAKS = 32
INSIDE = 0.6
"""A box with this share of it in another shows a part of the same thing."""

_MOST_MAPS = 64
_FINE_STD, _COARSE_STD = 0.5, 1.0  # In patches.
# As shares of a peak's heat: where its core and its blob end, and how deep a valley parts things.
_CORE, _EDGE, _VALLEY = 0.7, 0.3, 0.75
_LEAST_COSINE_TO_CORE = 0.25
_LEAST_PATCHES = 3
_MUCH_LARGER, _NEARLY_AS_LIKE = 1.5, 0.9


class Region(NamedTuple):
    box: Crop
    peaks: Floats
    """(detectors,): the cosine of each to the patch here that is most like it."""
    cosines: Floats
    """(detectors,): to the mean of the patches."""


def propose(patches: Tensor, directions: Tensor) -> list[Region]:
    """The hottest first. patches: (rows, columns, patch_dim); directions: (detectors, patch_dim)"""
    heat = patches @ directions.T
    hottest = heat.amax((0, 1)).topk(min(_MOST_MAPS, len(directions))).indices

    def region(mask: Mask) -> Region:
        cosines = directions @ _mean(patches, mask)
        return Region(_box(mask), heat.numpy()[mask].max(0), cosines.numpy())

    parts: list[Region] = []
    wholes: list[Region] = []
    for blob, unparted in _blobs(patches, heat[..., hottest].numpy()):
        if _is_inside(_box(blob), parts):
            continue
        parts.append(part := region(blob))
        # A valley may part two things, or run through one. The scorer is shown both readings.
        if _box(unparted).area > _MUCH_LARGER * part.box.area and not _is_inside(part.box, wholes):
            whole, best = region(unparted), part.cosines.argmax()
            if whole.cosines[best] > _NEARLY_AS_LIKE * part.cosines[best]:
                wholes.append(whole)
    return sorted(parts + wholes, key=lambda each: -each.peaks.max())


def _blobs(patches: Tensor, heat: Floats) -> Iterator[tuple[Mask, Mask]]:
    """Around each peak in turn: as far as the next valley, and as far as there is heat.

    heat: (rows, columns, detectors)
    """
    fine, coarse = (
        ndimage.gaussian_filter(heat, std, axes=(0, 1)) for std in (_FINE_STD, _COARSE_STD)
    )
    left, summits = fine.max(2), _summits(coarse.max(2))
    for _ in range(MOST_PEAKS):
        peak = divmod(int(left.argmax()), left.shape[1])
        if left[peak] <= 0:
            return
        detector = fine[peak].argmax()
        own, smooth = fine[..., detector], coarse[..., detector]
        ridge = _around(peak, smooth >= _VALLEY * smooth[peak])
        hills = (ridge.ravel()[summits] | (summits == summits[peak])) & (left > 0)
        core = _mean(patches, _around(peak, hills & (own >= _CORE * own[peak])))
        ground = max(0, np.partition(own, own.size // 5, axis=None)[own.size // 5])
        warm = own - ground >= _EDGE * (own[peak] - ground)
        blob = _around(peak, hills & warm & ((patches @ core).numpy() >= _LEAST_COSINE_TO_CORE))
        left[blob] = 0
        if blob.sum() >= _LEAST_PATCHES:
            yield blob, _around(peak, own >= _EDGE * own[peak])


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


def _mean(patches: Tensor, mask: Mask) -> Tensor:
    return functional.normalize(torch.from_numpy(patches.numpy()[mask].sum(0)), dim=0)


def _box(mask: Mask) -> Crop:
    rows, columns = mask.shape
    ((down, across),) = ndimage.find_objects(mask.view(np.uint8))
    width, height = across.stop - across.start, down.stop - down.start
    return Crop(across.start / columns, down.start / rows, width / columns, height / rows)


def _is_inside(box: Crop, regions: list[Region]) -> bool:
    return any(box.share_in(region.box) > INSIDE for region in regions)
