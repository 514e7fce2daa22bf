"""The networks that a manifest can name.

A network's `forward(pixels, points)` takes pixels (pictures, size, size, 3) as bytes, and points
(points,), often none, that index its grid of patches row by row. It gives features
(pictures, embed_dim) and the patches at those points (pictures, points, patch_dim).
One that scans takes the shapes of `SCAN_GRIDS` too.
"""

import functools
from collections.abc import Callable, Mapping, Sequence

from torch import Tensor, nn

from kenshot.backbones.dinov2 import Dinov2
from kenshot.backbones.hypercolumns import Hypercolumns
from kenshot.backbones.resnet12 import ResNet12
from kenshot.backbones.siglip import Siglip

Backbone = Callable[[Mapping[str, Tensor], Sequence[int]], nn.Module]
"""Makes one from its weights, and the sizes of the pictures that it will see."""

BACKBONES: dict[str, Backbone] = {
    "dinov2": Dinov2,
    "dinov2-palette": functools.partial(Dinov2, palette=True),
    "siglip": Siglip,
    "hypercolumns": Hypercolumns.from_weights,
    "resnet12": ResNet12.from_weights,
}
