"""ResNet-12, the encoder of the SnaTCHer paper."""

from collections.abc import Mapping, Sequence
from typing import Self

from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (64, 160, 320, 640)
STRIDE = 16
LEAK = 0.1


class ResNet12(nn.Module):
    """Four residual blocks. The patches are the last map's places, and the features their mean."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*map(Block, (3, *WIDTHS), WIDTHS))

    @classmethod
    def from_weights(cls, weights: Mapping[str, Tensor], sizes: Sequence[int]) -> Self:
        network = cls()
        network.load_state_dict(weights)
        return network

    def forward(self, pixels: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        maps = (pixels.to(next(self.parameters()).dtype) / 64 - 2).permute(0, 3, 1, 2)
        patches = self.blocks(maps).flatten(2).mT
        return patches.mean(dim=1), patches.index_select(1, points)


class Block(nn.Module):
    """Three 3×3 convolutions beside a 1×1 shortcut, then a 2×2 pool."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shortcut = _convolution(inputs, outputs, 1)
        self.path = nn.Sequential(
            _convolution(inputs, outputs, 3),
            nn.LeakyReLU(LEAK),
            _convolution(outputs, outputs, 3),
            nn.LeakyReLU(LEAK),
            _convolution(outputs, outputs, 3),
        )

    def forward(self, maps: Tensor) -> Tensor:
        summed = self.path(maps) + self.shortcut(maps)
        return functional.max_pool2d(functional.leaky_relu(summed, LEAK), 2)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, LEAK, mode="fan_out")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
