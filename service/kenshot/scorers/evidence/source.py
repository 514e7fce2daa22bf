"""What a source of evidence is."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from kenshot.scorers.method import Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.statistics import SupportStatistics


class Case(NamedTuple):
    """A batch of queries, and what the method made of them."""

    queries: Queries
    near: Neighbourhood
    order: Tensor
    """(queries, labels): the places in the neighbourhood of its labels, the best first."""
    probabilities: Tensor
    """(queries, labels), in that order."""
    distance: Tensor
    """(queries,)"""

    def best(self, by_place: Tensor) -> Tensor:
        """by_place: (queries, labels), like `near.labels`; result: (queries,), the best label's"""
        return by_place.gather(1, self.order[:, :1])[:, 0]


class Source(abc.ABC):
    """One kind of evidence, as named columns. Where it has nothing to tell, it gives zeros."""

    columns: Sequence[str]
    hidden_from_gate: Sequence[str] = ()

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        """What it needs of the episode, worked out once."""
        return ()

    @abc.abstractmethod
    def measure(self, kept: Tensors, case: Case) -> Tensor:
        """result: (queries, columns)"""


def gap(cosines: Tensor, least: float = 0.02) -> Tensor:
    """The logarithm of a distance, so that a ratio of two, which has no scale, is a difference."""
    return (1 + least - cosines).clamp_min(least).log()
