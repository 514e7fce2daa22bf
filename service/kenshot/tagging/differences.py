"""Finding in a fixed view, or on an inspected part: the objects are where the picture differs."""

import math

import numpy as np
from scipy import ndimage

from kenshot.tagging.answers import UNKNOWN, Answer
from kenshot.tagging.finder import LEAST_PROMISE, Sighting
from kenshot.tagging.spans import box_around

_LIKELY = 0.5


def differences(answer: Answer) -> list[Sighting]:
    """Each piece of its heat map that is over half as hot as the peak."""
    side = math.isqrt(len(answer.heat))
    heat = np.reshape(answer.heat, (side, side))
    # Beside a faint difference, the picture's label is that of the unchanged view.
    label = answer.label_at(_LIKELY) if heat.max() > _LIKELY else UNKNOWN
    pieces, count = ndimage.label(heat > max(heat.max() / 2, LEAST_PROMISE), np.ones((3, 3)))
    masks = (pieces == number + 1 for number in range(count))
    return [Sighting(label, box_around(x), float(heat[x].max()), answer.candidates) for x in masks]
