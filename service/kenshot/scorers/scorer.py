"""What every scorer takes and gives."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from torch import Tensor, nn

COUNTER_EXAMPLE = -1
REASONS = ("unfamiliar", "ambiguous", "counter_example")

Prepared = Mapping[str, Tensor]
"""All that a scorer keeps of an episode. It is never changed, and can be saved as safetensors."""


@dataclass(frozen=True)
class Supports:
    features: Tensor
    """(supports, views, embed_dim)"""
    labels: Tensor
    """(supports,): every number below the count of labels occurs, and `COUNTER_EXAMPLE` may."""


@dataclass(frozen=True)
class Queries:
    features: Tensor
    """(queries, embed_dim)"""
    patches: Tensor
    """(queries, patches, patch embed_dim); without patches unless the scorer `aligns`."""
    support_patches: Mapping[int, Tensor] = field(default_factory=dict)
    """The patches of each support on these queries' shortlists, by its row."""


@dataclass(frozen=True)
class Scores:
    labels: Tensor
    """(queries, candidates), the best first."""
    probabilities: Tensor
    """(queries, candidates), given that the query has one of the labels."""
    supports: Tensor
    """(queries, candidates): the row of each candidate's nearest support."""
    distance: Tensor
    """(queries,), on the scorer's own scale."""
    unknown_score: Tensor
    """(queries,): the estimated chance that the best candidate is not the truth."""
    reason: Tensor
    """(queries,): the index in `REASONS` of what a rejection would be for."""


class Scorer(nn.Module, abc.ABC):
    """Two pure steps. No query affects another's scores, and the supports' order affects none."""

    aligns: ClassVar[bool] = False
    """Whether it compares patches, which then have to be computed."""

    @abc.abstractmethod
    def prepare(self, supports: Supports) -> Prepared:
        """For an episode of at least one label."""

    @abc.abstractmethod
    def score(self, prepared: Prepared, queries: Queries, top_k: int) -> Scores:
        """With `top_k` candidates for each query, or as many as there are labels."""

    def shortlist(self, prepared: Prepared, features: Tensor) -> list[int]:
        """The rows of the supports whose patches one query needs. features: (embed_dim,)"""
        return []
