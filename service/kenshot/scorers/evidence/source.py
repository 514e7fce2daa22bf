"""What a source of evidence is."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from kenshot.scorers.embedding import Part
from kenshot.scorers.method import Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.statistics import SupportStatistics


class Ranking(NamedTuple):
    """The labels of each query's neighbourhood, the best first."""

    order: Tensor
    """(queries, labels): their places in the neighbourhood."""
    probabilities: Tensor
    """(queries, labels)"""
    distance: Tensor
    """(queries,), by the method."""


class Source:
    """One kind of evidence, as named columns. Where it has nothing to tell, it gives zeros."""

    columns: Sequence[str]

    def __init__(self, parts: Sequence[Part]) -> None:
        """parts: the encoders that the embedding is joined from"""
        self.parts = parts

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        """What it needs of the episode, worked out once."""
        return ()


class QuerySource(Source, abc.ABC):
    """Tells of a query once its labels are ranked."""

    @abc.abstractmethod
    def measure(self, kept: Tensors, near: Neighbourhood, ranking: Ranking) -> Tensor:
        """result: (queries, columns)"""


class LabelSource(Source, abc.ABC):
    """Tells of a query beside each label near it, and so has a say in their ranking too."""

    @abc.abstractmethod
    def measure(self, kept: Tensors, near: Neighbourhood, queries: Queries) -> Tensor:
        """result: (queries, labels, columns)"""


def gap(cosines: Tensor, least: float = 0.02) -> Tensor:
    """The logarithm of a distance, so that a ratio of two, which has no scale, is a difference."""
    return (1 + least - cosines).clamp_min(least).log()
