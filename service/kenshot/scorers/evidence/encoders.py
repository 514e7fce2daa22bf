"""What each encoder says by itself, so that the one that suits an episode can be trusted more."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.embedding import Part
from kenshot.scorers.evidence.source import LabelSource, gap
from kenshot.scorers.method import Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.statistics import SupportStatistics, sum_by_label

_OF_QUERY = "prototype", "support", "centred", "centre"
_OF_LABEL = "within", "episode_within", "prototype_to_centre", "between"
_SHRINKAGE = 0.3  # Of a label's spread toward the episode's, in supports.


class Encoders(LabelSource):
    """Cosines to the label's prototype and nearest support, and to the centre of all prototypes.

    A query that is far from that centre as well was probably taken under other conditions, and
    what then counts is where it lies around the centre.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        super().__init__(parts)
        self._dims = [part.embed_dim for part in parts]
        by_part = [f"{part.name}.{name}" for name in (*_OF_QUERY, *_OF_LABEL) for part in parts]
        self.columns = (*by_part, "rarity", "whitened", "vote")

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        points, prototypes, count = statistics.points, statistics.prototypes, len(statistics.shots)
        sizes = statistics.groups.bincount(minlength=count + 1)[:count, None]
        sums = sum_by_label(points, statistics.groups, count + 1)[:count]
        # The sum of the cosines over all pairs of a label's supports is the square of their sum.
        lengths = self._products(points[:1], points[:1]).clamp_min(1e-6)
        pairs = (self._products(sums, sums) / lengths - sizes) / (sizes * (sizes - 1)).clamp_min(1)
        evidence = (statistics.shots[:, None] - 1).clamp(0, 10)
        episode = (pairs * evidence).sum(0) / evidence.sum().clamp_min(_SHRINKAGE)
        within = (pairs * evidence + episode * _SHRINKAGE) / (evidence + _SHRINKAGE)
        centre = prototypes.mean(0)
        to_centre = self._cosines(prototypes, centre)
        of_label = [within, episode, to_centre, to_centre.mean(0)]
        standing = gap(torch.cat([each.expand_as(within) for each in of_label], 1))
        return centre, torch.cat([standing, statistics.shots.reciprocal()[:, None]], 1)

    def measure(self, kept: Tensors, near: Neighbourhood, queries: Queries) -> Tensor:
        (centre, standing), query = kept, near.query[:, None]
        prototypes = functional.embedding(near.labels, near.statistics.prototypes)
        to_prototype = self._cosines(prototypes, query)
        cosines = [
            to_prototype,
            self._cosines(functional.embedding(near.supports, near.statistics.points), query),
            self._cosines(prototypes - centre, query - centre),
            self._cosines(query, centre).expand_as(to_prototype),
        ]
        joined = torch.stack([gap(near.whitened_cosine), near.vote], 2)
        return torch.cat(
            [gap(torch.cat(cosines, 2)), functional.embedding(near.labels, standing), joined], 2
        )

    def _products(self, first: Tensor, second: Tensor) -> Tensor:
        """first, second: (..., embed_dim); result: (..., encoders)"""
        return torch.stack(
            [part.sum(-1) for part in (first * second).split_with_sizes(self._dims, -1)], -1
        )

    def _cosines(self, first: Tensor, second: Tensor) -> Tensor:
        squares = self._products(first, first) * self._products(second, second)
        return self._products(first, second) * (squares + 1e-12).rsqrt()
