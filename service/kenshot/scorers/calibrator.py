"""From a scorer's clues to the chance that its best candidate is right."""

import enum

import torch
from torch import Tensor, nn

HIDDEN = 64
# A clue far outside what was seen in training counts as one at its edge.
MAX_DEVIATIONS = 6.0


class Outcome(enum.IntEnum):
    """What a query turns out to be. All but the last are in the order of `REASONS`."""

    STRANGER = 0
    OTHER_LABEL = 1
    COUNTER_EXAMPLE = 2
    RIGHT = 3


class Calibrator(nn.Module):
    """A small network, the same for every scorer, and fitted for each."""

    centre: Tensor
    scale: Tensor

    def __init__(self, clue_count: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(clue_count))
        self.register_buffer("scale", torch.ones(clue_count))
        self.layers = nn.Sequential(
            nn.Linear(clue_count, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, len(Outcome)),
        )

    def standardise_to(self, clues: Tensor) -> None:
        """clues: (queries, clues), the ones that it is about to be fitted to"""
        self.centre.copy_(clues.mean(0))
        self.scale.copy_(clues.std(0).clamp_min(1e-2))

    def forward(self, clues: Tensor) -> Tensor:
        """clues: (queries, clues); result: (queries, outcomes), logits"""
        standard = ((clues - self.centre) / self.scale).nan_to_num()
        logits: Tensor = self.layers(standard.clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS))
        return logits
