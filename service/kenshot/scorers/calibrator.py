"""The small network that weighs evidence."""

import torch
from torch import Tensor, nn

HIDDEN = 64
# A value far outside what was seen in fitting counts as one at its edge.
MAX_STDS = 6.0


class Calibrator(nn.Module):
    """From (..., columns) of evidence to (..., outputs) of logits."""

    centre: Tensor
    scale: Tensor

    def __init__(self, columns: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))
        self.layers = nn.Sequential(
            nn.Linear(columns, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, outputs),
        )

    def standardise_to(self, evidence: Tensor) -> None:
        """evidence: (rows, columns), which it is about to be fitted to"""
        self.centre.copy_(evidence.mean(0))
        self.scale.copy_(evidence.std(0).clamp_min(1e-2))

    def forward(self, evidence: Tensor) -> Tensor:
        standard = ((evidence - self.centre) / self.scale).nan_to_num()
        logits: Tensor = self.layers(standard.clamp(-MAX_STDS, MAX_STDS))
        return logits
