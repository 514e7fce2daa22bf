"""The convolutional network of ABM (Malalur and Jaakkola, 2019), which describes every place."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

FIRST_FILTERS = 32
FILTERS = 64
MIN_CONTRAST = 16


class Hypercolumns(nn.Module):
    """`depth` layers of convolution, batch norm, ReLU and a 2×2 pool.

    A patch is the hypercolumn of one place on a grid of `stride` pixels: the activations there of
    the chosen `layers` (from 1), each taken before its pool. The features are the last pool's.
    """

    layout: Tensor

    def __init__(self, depth: int, layers: Sequence[int], stride: int, channels: int) -> None:
        super().__init__()
        self.layers, self.stride, self.channels = tuple(layers), stride, channels
        # Saved with the weights, which then describe the whole network.
        self.register_buffer("layout", torch.tensor([depth, stride, channels, *layers]))
        widths = [channels, FIRST_FILTERS] + [FILTERS] * (depth - 1)
        self.blocks = nn.ModuleList(map(_block, widths, widths[1:]))

    @classmethod
    def from_weights(cls, weights: Mapping[str, Tensor], sizes: Sequence[int]) -> Self:
        depth, stride, channels, *layers = weights["layout"].tolist()
        network = cls(depth, layers, stride, channels)
        network.load_state_dict(weights)
        return network

    def embed_dim(self, size: int) -> int:
        """Of the features of a picture of that size."""
        side: int = math.ceil(size / 2 ** len(self.blocks))
        return FILTERS * side * side

    def forward(self, pixels: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        side = pixels.shape[1] // self.stride
        maps = self._ink(pixels.to(next(self.parameters()).dtype)).permute(0, 3, 1, 2)
        columns = []
        for number, block in enumerate(self.blocks, start=1):
            maps = block(maps).contiguous(memory_format=torch.channels_last)
            if number in self.layers:
                columns.append(_sample(maps, side, points))
            maps = functional.max_pool2d(maps, 2, ceil_mode=True)
        return maps.flatten(1), torch.cat(columns, dim=-1)

    def _ink(self, pixels: Tensor) -> Tensor:
        """0 at the lightest and 1 at the darkest, so that any paper looks like the padding."""
        if self.channels == 1:
            pixels = pixels.mean(dim=-1, keepdim=True)
        lightest, darkest = pixels.amax((1, 2, 3), True), pixels.amin((1, 2, 3), True)
        return (lightest - pixels) / (lightest - darkest).clamp(min=MIN_CONTRAST)


def _block(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    nn.init.xavier_uniform_(convolution.weight)
    convolution.weight.data = convolution.weight.data.to(memory_format=torch.channels_last)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _sample(maps: Tensor, side: int, points: Tensor) -> Tensor:
    """maps: (pictures, filters, height, width); result: (pictures, points, filters)"""
    if maps.shape[-1] != side:
        maps = functional.interpolate(maps, (side, side), mode="bilinear")
    return maps.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, points)
