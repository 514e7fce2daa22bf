"""Whether the query shows nothing, as a covered lens does."""

import torch
from torch import Tensor

from kenshot.scorers.inputs import Tensors
from kenshot.scorers.sources.source import Case, Source

BLANK_COUNT = 32
_LEAST_COSINE = 0.4


class Blank(Source):
    """Similarities alone cannot tell such a frame from one more member of a loose label."""

    columns = alone = ("lead",)
    frames: Tensor
    """(BLANK_COUNT, embed_dim), of length 1"""

    def __init__(self, embed_dim: int) -> None:
        super().__init__(embed_dim)
        self.register_buffer("frames", torch.zeros(BLANK_COUNT, embed_dim))

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        """It is 0 for a label whose own supports are as plain, such as an empty white shelf."""
        to_blank = (case.near.query @ self.frames.T).amax(1, keepdim=True)
        return (to_blank - case.near.support_cosine.clamp_min(_LEAST_COSINE)).relu()[..., None]
