"""Recognises frames that show nothing: plain ones, a covered lens, noise."""

import torch
from torch import Tensor, nn
from torch.nn import functional

BLANK_COUNT = 32
LEAST_COSINE = 0.75
# So that a label whose own supports are plain, such as an empty white shelf, keeps its queries.
LEAST_LEAD = 0.1


class Blanks(nn.Module):
    """Similarities alone cannot tell such a frame from one more member of a loose label."""

    features: Tensor

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.zeros(BLANK_COUNT, embed_dim))

    def remember(self, features: Tensor) -> None:
        """features: (BLANK_COUNT, embed_dim), of empty frames"""
        self.features.copy_(functional.normalize(features, dim=1))

    def forward(self, queries: Tensor, support_cosine: Tensor) -> Tensor:
        """queries: (queries, embed_dim), of length 1; support_cosine, result: (queries,)"""
        to_blank = (queries @ self.features.T).amax(1)
        return to_blank > (support_cosine + LEAST_LEAD).clamp_min(LEAST_COSINE)
