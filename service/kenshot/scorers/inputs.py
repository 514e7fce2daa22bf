"""What a scorer is given. It reads nothing itself, but says which patches it wants."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar, cast

import torch
from torch import Tensor

T = TypeVar("T")

COUNTER_EXAMPLE = -1

Tensors = tuple[Tensor, ...]
"""What one part of a scorer keeps of an episode, and is handed back with each query."""


class Descriptions(NamedTuple):
    embeddings: Tensor
    """(descriptions, embed_dim), of length 1"""
    labels: Tensor
    """(descriptions,). Labels without supports are numbered after those with."""


@dataclass(frozen=True)
class Supports:
    features: Tensor
    """(supports, views, features)"""
    labels: Tensor
    """(supports,): every number below the count of labels occurs, and `COUNTER_EXAMPLE` may."""
    samples: Tensor | None = None
    """(samples, features): the episode's unlabelled pictures."""
    descriptions: Descriptions | None = None
    palettes: Tensor | None = None
    """By support, once an `Embedding` has taken them from the features."""

    @property
    def label_count(self) -> int:
        described = self.labels[:0] if self.descriptions is None else self.descriptions.labels
        return int(torch.cat([self.labels, described]).max()) + 1


@dataclass(frozen=True)
class Queries:
    features: Tensor
    """(queries, features)"""
    patches: Tensor
    """(queries, patches, patch_dim); without patches unless the episode needs them."""
    support_patches: Mapping[int, Tensor] = field(default_factory=dict)
    """By its row, those of each support that the method has shortlisted for these queries."""
    palettes: Tensor | None = None


class PatchRequest(NamedTuple):
    rows: Sequence[int]
    """Of supports."""
    size: int | None
    """The side of the square in which they are to be seen, if not the encoder's own."""


Asking = Generator[PatchRequest, list[Tensor], T]
"""Work that yields a request whenever it needs patches, is sent them, and ends with its result."""


def answered(work: Asking[T], fetch: Callable[[Sequence[int], int | None], list[Tensor]]) -> T:
    """Its result, once each of its requests has been fetched."""
    try:
        request = next(work)
        while True:
            request = work.send(fetch(*request))
    except StopIteration as end:
        return cast(T, end.value)
