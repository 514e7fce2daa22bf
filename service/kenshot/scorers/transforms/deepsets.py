"""DeepSets, in the form that FEAT gave it."""

import torch
from torch import Tensor, nn


class DeepSets(nn.Module):
    """p′ = p + g([p; max of h(q) over the other prototypes q]) (equation 3).

    A lone prototype has no others, and their maximum is taken as 0.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.h = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.g = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, width)"""
        others = torch.zeros_like(prototypes)
        if prototypes.shape[-2] > 1:
            # The greatest of the others is the set's greatest, except for the one that holds it.
            described = self.h(prototypes)
            first, second = described.topk(2, dim=-2).values.split(1, dim=-2)
            others = torch.where(described == first, second, first)
        change: Tensor = self.g(torch.cat([prototypes, others], dim=-1))
        return prototypes + change
