"""A close look: patches that bring their pixels along, since their features barely show colour."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kenshot.images.views import Pixels

CLOSE_SIZE = 336
"""The side of the square in which a picture is inspected."""
PATCH_SIDE = 7
"""The pixels that are kept along each side of a patch."""
PIXEL_DIM = 3 * PATCH_SIDE**2


def with_pixels(patches: NDArray[np.float32], pixels: Pixels) -> NDArray[np.float32]:
    """Each patch of a square grid, followed by its pixels from 0 to 1: all red, then the others.

    patches: (patches, patch_dim); result: (patches, patch_dim + PIXEL_DIM)
    """
    side = round(len(patches) ** 0.5)
    small = Image.fromarray(pixels).resize((side * PATCH_SIDE,) * 2, Image.Resampling.BOX)
    grid = np.asarray(small, np.float32).reshape(side, PATCH_SIDE, side, PATCH_SIDE, 3) / 255
    return np.hstack([patches, grid.transpose(0, 2, 4, 1, 3).reshape(len(patches), PIXEL_DIM)])
