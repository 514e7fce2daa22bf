"""The transforms that a manifest can name. Each takes the features' width."""

from collections.abc import Callable

from torch import nn

from kenshot.scorers.transforms.ltn import LayerTaskNorm

TRANSFORMS: dict[str, Callable[[int], nn.Module]] = {
    "ltn": LayerTaskNorm,
}
