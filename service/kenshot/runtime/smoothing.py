"""SmoothQuant (Xiao et al., 2023): the same transformer, with inputs that bear int8 better.

An int8 product has one scale for its whole input, so a few loud channels drown the rest. Here each
channel is turned down where it is made, and up again in the weights that read it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kenshot.backbones.vit import Block

# After GELU this takes a pass of its own, which only an MLP with so loud a neuron is given.
_LOUD, _USUAL_SHARE = 4.0, 0.98


class _Scale(nn.Module):
    factors: Tensor

    def __init__(self, factors: Tensor) -> None:
        super().__init__()
        self.register_buffer("factors", factors)

    def forward(self, values: Tensor) -> Tensor:
        return values * self.factors


@torch.no_grad()
def smooth(network: nn.Module, pixels: Tensor) -> None:
    """In place, by how loud each channel is on these pictures. pixels: (pictures, size, size, 3)"""
    peaks = _input_peaks(network, pixels)
    for block in [each for each in network.modules() if isinstance(each, Block)]:
        _balance(block.attention_norm, [block.query, block.key, block.value], peaks[block.key])
        _balance(block.value, [block.projection], peaks[block.projection])
        _balance(block.mlp_norm, [block.fc1], peaks[block.fc1])
        excess = (peaks[block.fc2] / peaks[block.fc2].quantile(_USUAL_SHARE)).clamp_min(1)
        if excess.max() > _LOUD:
            block.activation.append(_Scale(1 / excess))
            block.fc2.weight.mul_(excess)


def _balance(maker: nn.LayerNorm | nn.Linear, readers: Sequence[nn.Linear], peaks: Tensor) -> None:
    """Shares each channel's range evenly between the values and the weights."""
    weights = torch.cat([each.weight / each.weight.norm() for each in readers])
    scales = (peaks.clamp_min(peaks.median()) / weights.norm(dim=0).clamp_min(1e-9)).sqrt()
    scales /= scales.median()
    for parameter in maker.parameters():
        parameter.transpose(0, -1).div_(scales)
    for reader in readers:
        reader.weight.mul_(scales)


def _input_peaks(network: nn.Module, pixels: Tensor) -> dict[nn.Module, Tensor]:
    """For each linear layer, the largest magnitude in each channel of its input."""
    peaks: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = peak.maximum(peaks.get(layer, peak))

    layers = (each for each in network.modules() if isinstance(each, nn.Linear))
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    network(pixels, torch.arange(3))
    for hook in hooks:
        hook.remove()
    return peaks
