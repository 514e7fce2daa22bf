"""Set-to-set functions of prototypes: (..., labels, embed_dim) to the same shape."""

from collections.abc import Callable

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

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.describe = nn.Sequential(
            nn.Linear(embed_dim, HIDDEN), nn.LeakyReLU(), nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU()
        )
        self.weigh = nn.Sequential(
            nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU(), nn.Linear(HIDDEN, 1), nn.Sigmoid()
        )
        self.gain = nn.Parameter(torch.ones(embed_dim))
        self.shift = nn.Parameter(torch.zeros(embed_dim))

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, embed_dim)"""
        normalised = functional.layer_norm(prototypes, prototypes.shape[-1:], eps=EPSILON)
        if prototypes.shape[-2] >= MIN_LABELS_FOR_INSTANCE_NORM:
            alpha = self.weigh(self.describe(prototypes).mean(-2, keepdim=True))
            normalised = torch.lerp(instance_norm(prototypes), normalised, alpha)
        return torch.addcmul(self.shift, self.gain, normalised)


def instance_norm(prototypes: Tensor) -> Tensor:
    """Each channel across the prototypes (equation 7). Both: (..., labels, embed_dim)"""
    centred = prototypes - prototypes.mean(-2, keepdim=True)
    return centred * (centred.square().mean(-2, keepdim=True) + EPSILON).rsqrt()


class InstanceNorm(nn.LayerNorm):
    """Equations 5 and 7. With too few labels it is the layer norm that holds its gain and shift."""

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, embed_dim)"""
        if prototypes.shape[-2] < MIN_LABELS_FOR_INSTANCE_NORM:
            return super().forward(prototypes)
        return self.weight * instance_norm(prototypes) + self.bias


class TaskNorm(nn.LayerNorm):
    """Normalises by a mixture of the set's moments and each prototype's own (equation 8).

    The set's share is α = sigmoid(a·N + b), for N prototypes, and none if they are too few.
    """

    def __init__(self, embed_dim: int) -> None:
        super().__init__(embed_dim)
        self.slope = nn.Parameter(torch.tensor(0.0))
        self.offset = nn.Parameter(torch.tensor(0.0))

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, embed_dim)"""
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


class DeepSets(nn.Module):
    """p′ = p + g([p; max of h(q) over the other prototypes q]) (equation 3).

    A lone prototype has no others, and their maximum is taken as 0.
    """

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.h = nn.Sequential(
            nn.Linear(embed_dim, embed_dim), nn.ReLU(), nn.Linear(embed_dim, embed_dim)
        )
        self.g = nn.Sequential(
            nn.Linear(2 * embed_dim, embed_dim), nn.ReLU(), nn.Linear(embed_dim, embed_dim)
        )

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, embed_dim)"""
        others = torch.zeros_like(prototypes)
        if prototypes.shape[-2] > 1:
            # The greatest of the others is the set's greatest, except for the one that holds it.
            described = self.h(prototypes)
            first, second = described.topk(2, dim=-2).values.split(1, dim=-2)
            others = torch.where(described == first, second, first)
        change: Tensor = self.g(torch.cat([prototypes, others], dim=-1))
        return prototypes + change


class Transformer(nn.Module):
    """P′ = LN(P + W_O · softmax(Q Kᵀ / √m) V), with one head (equation 4).

    As in the authors' code, there is an output projection and dropout, and no factor of 1/N.
    """

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(embed_dim, 3 * embed_dim, bias=False)
        self.attention_dropout = nn.Dropout(0.1)
        output = nn.Linear(embed_dim, embed_dim)
        nn.init.zeros_(output.weight)  # It starts as layer norm, which already ranks well.
        self.projection = nn.Sequential(output, nn.Dropout(0.5))
        self.norm = nn.LayerNorm(embed_dim)

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, embed_dim)"""
        queries, keys, values = self.qkv(prototypes).chunk(3, dim=-1)
        attention = (queries @ keys.mT / prototypes.shape[-1] ** 0.5).softmax(dim=-1)
        change = self.projection(self.attention_dropout(attention) @ values)
        transformed: Tensor = self.norm(prototypes + change)
        return transformed


TRANSFORMS: dict[str, Callable[[int], nn.Module]] = {
    "identity": nn.Identity,
    "deepsets": DeepSets,
    "transformer": Transformer,
    "layer-norm": nn.LayerNorm,
    "instance-norm": InstanceNorm,
    "task-norm": TaskNorm,
    "ltn": LayerTaskNorm,
}
