"""Finding in a fixed view, or on an inspected part: the objects are where the picture differs."""

import math

import numpy as np
from scipy import ndimage
from scipy.special import logit

from kenshot.tagging.answers import UNKNOWN, Answer
from kenshot.tagging.finder import LEAST_PROMISE, Sighting
from kenshot.tagging.spans import box_around

_LIKELY, _SURE = 0.5, 1 - 1e-6


def differences(answer: Answer) -> list[Sighting]:
    """Each piece of its heat map that stands over halfway up to the peak."""
    side = math.isqrt(len(answer.heat))
    heat = np.reshape(answer.heat, (side, side))
    # Beside a faint difference, the picture's label is that of the unchanged view.
    label = answer.label_at(_LIKELY) if heat.max() > _LIKELY else UNKNOWN
    # In log odds, since the chances are near 1 for some way around a plain difference.
    heights = logit(heat.clip(LEAST_PROMISE, _SURE)) - logit(LEAST_PROMISE)
    pieces, count = ndimage.label(heights > heights.max() / 2, np.ones((3, 3)))
    masks = (pieces == number + 1 for number in range(count))
    return [Sighting(label, box_around(x), float(heat[x].max()), answer.candidates) for x in masks]
