"""The three ways to notice a stranger that the SnaTCHer paper compares (section 4.3)."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from kenshot.scorers.consistency import inconsistency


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


def probability(seen: Comparison) -> Tensor:
    """The probability that equation 10 leaves to all but the best label."""
    # Summed, because 1 − the greatest rounds to 0 for most queries and could not rank them.
    return (-seen.distances).softmax(dim=1).sort(dim=1).values[:, :-1].sum(dim=1)


def distance(seen: Comparison) -> Tensor:
    return seen.distances.amin(dim=1)


def snatcher(seen: Comparison) -> Tensor:
    nearest = seen.distances.argmin(dim=1)
    moved = inconsistency(seen.transform, seen.prototypes, seen.transformed, seen.queries, nearest)
    return seen.scale * moved


DETECTORS: dict[str, Callable[[Comparison], Tensor]] = {
    "probability": probability,
    "distance": distance,
    "snatcher": snatcher,
}
"""Each gives (queries,), from 0; the greater, the stranger."""
