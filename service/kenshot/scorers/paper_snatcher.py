"""SnaTCHer as its paper has it (Jeong, Choi and Kim, CVPR 2021), with any transform."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.inputs import Asking, Queries, Supports, Tensors
from kenshot.scorers.method import Method, Opinion
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.snatcher import inconsistency
from kenshot.scorers.statistics import SupportStatistics, mean_by_group
from kenshot.scorers.transforms import TRANSFORMS

TEMPERATURE = 64
REGULARISER_WEIGHT = 0.1


@dataclass(frozen=True)
class Comparison:
    """Queries beside their transformed prototypes."""

    transform: nn.Module
    scale: Tensor
    """What a squared Euclidean distance is multiplied by."""
    queries: Tensor
    """(queries, embed_dim)"""
    prototypes: Tensor
    """(queries or 1, labels, embed_dim)"""
    transformed: Tensor
    """Like the prototypes."""
    distances: Tensor
    """(queries, labels), from each untransformed query to the transformed prototypes."""


def _probability(seen: Comparison) -> Tensor:
    """The probability that equation 10 leaves to all but the best label."""
    # Summed, because 1 − the greatest rounds to 0 for most queries and could not rank them.
    return (-seen.distances).softmax(dim=1).sort(dim=1).values[:, :-1].sum(dim=1)


def _distance(seen: Comparison) -> Tensor:
    return seen.distances.amin(dim=1)


def _snatcher(seen: Comparison) -> Tensor:
    nearest = seen.distances.argmin(dim=1)
    moved = inconsistency(seen.transform, seen.prototypes, seen.transformed, seen.queries, nearest)
    return seen.scale * moved


DETECTORS: dict[str, Callable[[Comparison], Tensor]] = {
    "probability": _probability,
    "distance": _distance,
    "snatcher": _snatcher,
}
"""The three ways to notice a stranger in section 4.3. Each gives (queries,), from 0 upward."""


class PaperSnatcher(Method):
    """Works on features as the encoder gives them, neither normalised nor whitened."""

    def __init__(self, embed_dim: int, transform: str, detector: str = "snatcher") -> None:
        super().__init__()
        self.transform = TRANSFORMS[transform](embed_dim)
        self.detect = DETECTORS[detector]
        self.log_scale = nn.Parameter(torch.tensor(-math.log(TEMPERATURE)))

    def summarise(self, supports: Supports, statistics: SupportStatistics) -> Asking[Tensors]:
        yield from ()
        return (mean_by_group(supports.features.mean(dim=1), statistics.groups),)

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion:
        (prototypes,) = summary
        seen = self.compare(prototypes[near.candidates], queries.features)
        return Opinion(-seen.distances, self.detect(seen))

    def compare(self, prototypes: Tensor, queries: Tensor) -> Comparison:
        """prototypes: (queries or 1, labels, embed_dim); queries: (queries, embed_dim)"""
        transformed = self.transform(prototypes)
        distances = self._distances(queries, transformed)
        scale = self.log_scale.exp()
        return Comparison(self.transform, scale, queries, prototypes, transformed, distances)

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """Equation 12: the known queries' cross-entropy, plus λ times the regulariser.

        The regulariser (equation 11) transforms supports and known queries as one set, and
        classifies each by the class centres of the result. No stranger is used.
        """
        known, truth = queries.features[truth >= 0], truth[truth >= 0]
        is_labelled = supports.labels >= 0
        shots, labels = supports.features[is_labelled].mean(dim=1), supports.labels[is_labelled]
        seen = self.compare(mean_by_group(shots, labels)[None], known)
        errors = functional.cross_entropy(-seen.distances, truth, reduction="sum")
        instances, labels = self.transform(torch.cat([shots, known])), torch.cat([labels, truth])
        to_centres = self._distances(instances, mean_by_group(instances, labels))
        regulariser = functional.cross_entropy(-to_centres, labels)
        return errors / max(1, len(truth)) + REGULARISER_WEIGHT * regulariser

    def _distances(self, queries: Tensor, centres: Tensor) -> Tensor:
        return self.log_scale.exp() * (queries[:, None] - centres).square().sum(dim=-1)
