"""TaskNorm (Bronskill et al., 2020), the transform of SnaTCHer-T."""

import torch
from torch import Tensor, nn

from kenshot.scorers.transforms.ltn import MIN_LABELS_FOR_INSTANCE_NORM


class TaskNorm(nn.LayerNorm):
    """Normalises by a mixture of the set's moments and each prototype's own (equation 8).

    The set's share is α = sigmoid(a·N + b), for N prototypes, and none if they are too few.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.slope = nn.Parameter(torch.tensor(0.0))
        self.offset = nn.Parameter(torch.tensor(0.0))

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, width)"""
        count = prototypes.shape[-2]
        if count < MIN_LABELS_FOR_INSTANCE_NORM:
            return super().forward(prototypes)
        alpha = torch.sigmoid(self.slope * count + self.offset)
        set_mean, set_variance = _moments(prototypes, dim=-2)
        own_mean, own_variance = _moments(prototypes, dim=-1)
        mean = own_mean.lerp(set_mean, alpha)
        own_spread = own_variance + (own_mean - mean).square()
        variance = own_spread.lerp(set_variance + (set_mean - mean).square(), alpha)
        return self.weight * (prototypes - mean) * (variance + self.eps).rsqrt() + self.bias


def _moments(values: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    mean = values.mean(dim, keepdim=True)
    return mean, (values - mean).square().mean(dim, keepdim=True)
