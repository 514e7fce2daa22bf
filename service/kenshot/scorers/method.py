"""What a few-shot method has to say: how the labels rank, and how strange the query is."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.neighbourhood import Neighbourhood, compare
from kenshot.scorers.statistics import SupportStatistics

Tensors = tuple[Tensor, ...]
"""What one part of a scorer keeps of an episode, and is handed back with each query."""


@dataclass(frozen=True)
class Supports:
    features: Tensor
    """(supports, views, features)"""
    labels: Tensor
    """(supports,): every number below the count of labels occurs, and `COUNTER_EXAMPLE` may."""
    samples: Tensor | None = None
    """(samples, features): the episode's unlabelled pictures."""
    palettes: Tensor | None = None
    conditions: Tensor | None = None
    """Both by support, once an `Embedding` has drawn them from the features."""
    patches: Callable[[Sequence[int]], list[Tensor]] = lambda _: []
    """For a method that `aligns`: reads the patches of the supports in some rows, slowly."""


@dataclass(frozen=True)
class Queries:
    features: Tensor
    """(queries, features)"""
    patches: Tensor
    """(queries, patches, patch_dim); without patches unless the method `aligns`."""
    support_patches: Mapping[int, Tensor] = field(default_factory=dict)
    """The patches of each support on these queries' shortlists, by its row."""
    palettes: Tensor | None = None
    conditions: Tensor | None = None


class Judgement(NamedTuple):
    logits: Tensor
    """(queries, labels), for the labels of each query's neighbourhood."""
    distance: Callable[[Tensor], Tensor]
    """Given the place among those of the label that came first: from 0, the greater the stranger.

    Both: (queries,)
    """
    is_blank: Tensor | None = None
    """(queries,): whether it shows nothing, and is therefore a stranger."""
    heat: Tensor | None = None
    """(queries, patches): the chance that each patch makes it a stranger."""


class Method(nn.Module, abc.ABC):
    """No query affects another's judgement, and the supports' order affects none."""

    aligns: ClassVar[bool] = False
    """Whether it compares patches, which then have to be computed."""
    patch_size: int | None = None
    """The side of the square whose patches it compares, if that is not the encoder's own."""
    is_calibrated: ClassVar[bool] = False
    """Whether its distance is −log(1 − the chance of a stranger), with no weights to fit at all."""

    def summarise(self, supports: Supports) -> Tensors:
        """What it keeps of an episode, beside the support statistics."""
        return ()

    @abc.abstractmethod
    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Judgement: ...

    def shortlist(self, statistics: SupportStatistics, features: Tensor) -> list[int]:
        """The rows of the supports whose patches one query needs. features: (embed_dim,)"""
        return []

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """What trains its parameters. truth: (queries,), negative for no label"""
        near = compare(SupportStatistics.of(supports.features, supports.labels), queries.features)
        rows, places = (near.labels == truth[:, None]).nonzero(as_tuple=True)
        logits = self.judge(self.summarise(supports), queries, near).logits[rows]
        return functional.cross_entropy(logits, places, reduction="sum") / max(1, len(rows))
