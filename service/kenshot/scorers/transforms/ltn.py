"""Layer-task normalisation, the transform of SnaTCHer-L."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN = 64
EPSILON = 1e-5
# Instance norm maps one prototype to 0 and two to ±1, whatever they are.
MIN_LABELS_FOR_INSTANCE_NORM = 3


class LayerTaskNorm(nn.Module):
    """p′ = γ (α(P) LN(p) + (1 − α(P)) IN(p)) + β (equation 9).

    The weight generator α is four convolutions of kernel size 1, that is, linear layers, with
    the mean over the prototypes after the second.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.describe = nn.Sequential(
            nn.Linear(width, HIDDEN), nn.LeakyReLU(), nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU()
        )
        self.weigh = nn.Sequential(
            nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU(), nn.Linear(HIDDEN, 1), nn.Sigmoid()
        )
        self.gain = nn.Parameter(torch.ones(width))
        self.shift = nn.Parameter(torch.zeros(width))

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, width)"""
        normalised = functional.layer_norm(prototypes, prototypes.shape[-1:], eps=EPSILON)
        if prototypes.shape[-2] >= MIN_LABELS_FOR_INSTANCE_NORM:
            alpha = self.weigh(self.describe(prototypes).mean(-2, keepdim=True))
            normalised = torch.lerp(instance_norm(prototypes), normalised, alpha)
        return torch.addcmul(self.shift, self.gain, normalised)


def instance_norm(prototypes: Tensor) -> Tensor:
    """Each channel across the prototypes (equation 7). Both: (..., labels, width)"""
    centred = prototypes - prototypes.mean(-2, keepdim=True)
    return centred * (centred.square().mean(-2, keepdim=True) + EPSILON).rsqrt()
