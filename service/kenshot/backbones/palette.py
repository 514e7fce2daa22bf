"""The colours of a picture's subject, to which the transformers are nearly blind."""

import math

import torch
from torch import Tensor, nn

HUES, GREYS = 12, 3
PALETTE_DIM = HUES + GREYS + 2
"""The subject's share of each hue and grey; then the whole picture's colourfulness and light."""

_HUE_SHARPNESS, _GREY_SHARPNESS = 12.0, 20.0
_GREY_LEVELS = 0.15, 0.5, 0.85
# The saturations from which a pixel begins to have a hue, and has nothing else.
_PALE, _VIVID = 0.1, 0.35
_DARK = 0.15  # Keeps the noise in shadows from passing for colour.
_SAMPLE_STRIDE = 11  # No divisor of a patch's side, so that the samples fall all over it.


class Palette(nn.Module):
    """A soft histogram. It has no parameters."""

    hue_angles: Tensor
    grey_levels: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("hue_angles", torch.arange(HUES) * (2 * math.pi / HUES))
        self.register_buffer("grey_levels", torch.tensor(_GREY_LEVELS))

    def forward(self, patches: Tensor, attention: Tensor) -> Tensor:
        """patches: (pictures, patches, pixels × 3), from 0 to 1; attention: (pictures, patches)

        result: (pictures, PALETTE_DIM)
        """
        colours = torch.unflatten(patches, -1, (-1, 3))[:, :, ::_SAMPLE_STRIDE]
        red, green, blue = colours.chunk(3, dim=-1)
        across, up = red - (green + blue) / 2, (green - blue) * (math.sqrt(3) / 2)
        chroma, light = (across * across + up * up + 1e-4).sqrt(), red.maximum(green).maximum(blue)
        vividness = ((chroma / (light + _DARK) - _PALE) / (_VIVID - _PALE)).clamp(0, 1)
        toward = (across * self.hue_angles.cos() + up * self.hue_angles.sin()) / chroma
        hues = (_HUE_SHARPNESS * toward).softmax(-1) * vividness
        greys = (-_GREY_SHARPNESS * (light - self.grey_levels).square()).softmax(-1)
        by_patch = torch.cat([hues, greys * (1 - vividness)], dim=-1).mean(2)
        subject = (by_patch * attention[..., None]).sum(1)
        return torch.cat([subject, vividness.mean((1, 2)), light.mean((1, 2))], dim=1)
