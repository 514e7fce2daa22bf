"""What runs a network."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kenshot.images.views import Pixels

Floats = NDArray[np.float32]


class Encoding(NamedTuple):
    """What a network makes of one picture."""

    features: Floats
    """(embed_dim,)"""
    patches: Floats
    """(patches, patch embed_dim), row by row; without rows unless they were asked for."""


class Runtime(Protocol):
    def encode(self, pictures: list[Pixels], patch_count: int) -> list[Encoding]:
        """Encodes pictures of one size, with their first `patch_count` patches."""
