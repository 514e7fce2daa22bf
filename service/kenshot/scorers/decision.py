"""From evidence to chances: the one network that ranks and rejects, and the gate after it."""

import enum
from typing import NamedTuple

import torch
from torch import Tensor, nn

HIDDEN = 64
# A value far outside what was seen in fitting counts as one at its edge.
MAX_STDS = 6.0


class Reason(enum.IntEnum):
    """What a query is, if it does not have the best label."""

    UNFAMILIAR = 0
    AMBIGUOUS = 1
    COUNTER_EXAMPLE = 2


class Network(nn.Module):
    """From (..., columns) of evidence to (...) of logits."""

    centre: Tensor
    scale: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))
        self.layers = nn.Sequential(
            nn.Linear(columns, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, 1),
        )

    def standardise_to(self, evidence: Tensor) -> None:
        """evidence: (rows, columns), which it is about to be fitted to"""
        self.centre.copy_(evidence.mean(0))
        self.scale.copy_(evidence.std(0).clamp_min(1e-2))

    def forward(self, evidence: Tensor) -> Tensor:
        standard = ((evidence - self.centre) / self.scale).nan_to_num()
        logits: Tensor = self.layers(standard.clamp(-MAX_STDS, MAX_STDS))
        return logits[..., 0]


class Chances(NamedTuple):
    """One softmax, over a query's candidates and "none of them", whose logit is 0."""

    of_labels: Tensor
    """(queries, candidates); 0 for the counter-examples."""
    best: Tensor
    """(queries,): the place of the likeliest label."""
    of_reasons: Tensor
    """(queries, reasons). Their sum is the `unknown_score`."""

    @classmethod
    def of(cls, logits: Tensor, is_label: Tensor) -> "Chances":
        """logits, is_label: (queries, candidates)"""
        every = nn.functional.pad(logits, (1, 0)).softmax(1)
        of_labels, best = (
            every[:, 1:] * is_label,
            logits.masked_fill(~is_label, -torch.inf).argmax(1),
        )
        of_others = of_labels.scatter(1, best[:, None], 0).sum(1)
        of_counter_examples = (every[:, 1:] - of_labels).sum(1)
        return cls(of_labels, best, torch.stack([every[:, 0], of_others, of_counter_examples], 1))


class Scores(NamedTuple):
    labels: Tensor
    """(queries, top_k), the best first."""
    probabilities: Tensor
    """(queries, top_k), given that the query has one of the labels."""
    supports: Tensor
    """(queries, top_k): the row of each label's nearest support."""
    tag_scores: Tensor
    """(queries, top_k): each label's `unknown_score`, if it had no other label to outweigh."""
    distance: Tensor
    """(queries,), on the method's own scale; NaN without supports."""
    unknown_score: Tensor
    """(queries,): the estimated chance that the best label is not the truth."""
    reason: Tensor
    """(queries,): the likeliest `Reason`."""
    passes_on: Tensor
    """(queries,): whether the next stage has to answer instead."""
    heat: Tensor
    """(queries, patches): where each is strange. It has no patches unless the method says."""
