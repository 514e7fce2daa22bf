"""What a few-shot method has to say: how the candidates rank, and how strange the query is."""

import abc
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.inputs import Asking, Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood, compare
from kenshot.scorers.statistics import SupportStatistics


class Heat(NamedTuple):
    """Where queries differ from their candidates' supports."""

    logits: Tensor
    """(queries, candidates, patches)"""
    grounds: Tensor
    """(queries, candidates): the place of the label against which each is best shown."""
    overlap: Tensor
    """(queries,): the greatest share of each that aligns with a support."""


class Opinion(NamedTuple):
    logits: Tensor
    """(queries, candidates), for those of each query's neighbourhood, or the first few."""
    distance: Tensor
    """(queries,): from 0, the greater the stranger."""
    columns: Tensor | None = None
    """(queries, candidates, the method's columns)"""
    heat: Heat | None = None


class Method(nn.Module, abc.ABC):
    """No query affects another's opinion, and the supports' order affects none."""

    ranks: ClassVar[bool] = True
    """Whether its ranking stands. The network then says only if the query has any label at all."""
    columns: ClassVar[Sequence[str]] = ()
    """The evidence that it gives by itself. All of it counts in a `multi_label` episode too."""
    is_trainable: ClassVar[bool] = True
    """Whether labelled pictures are all that it takes to fit its scorer."""
    aligns: ClassVar[bool] = False
    """Whether it compares patches."""
    patch_size: int | None = None
    """The side of the square whose patches it compares, if that is not the encoder's own."""

    def summarise(self, supports: Supports, statistics: SupportStatistics) -> Asking[Tensors]:
        """What it keeps of an episode, beside the statistics."""
        yield from ()
        return ()

    def shortlist(self, near: Neighbourhood) -> list[int]:
        """The rows of the supports whose patches these queries need."""
        return []

    @abc.abstractmethod
    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion: ...

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """What trains its parameters. truth: (queries,), negative for no label"""
        near = compare(SupportStatistics.of(supports), queries.features)
        rows, places = (near.candidates == truth[:, None]).nonzero(as_tuple=True)
        logits = self.judge((), queries, near).logits[rows]
        return functional.cross_entropy(logits, places, reduction="sum") / max(1, len(rows))
