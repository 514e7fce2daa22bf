"""Several encoders' features as one embedding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.inputs import Queries, Supports
from kenshot.scorers.sources.samples import considered_samples
from kenshot.scorers.statistics import fit_whitener, whiten

RANK = 32
"""The directions that are played down, of each encoder."""
_SHRINKAGE = 0.7
_ROWS_AT_ONCE = 128  # So that they stay in the processor's cache from step to step.


class Part(NamedTuple):
    """Where one encoder's output lies among a picture's features."""

    name: str
    embedding: slice
    palette: slice | None = None
    weight: float = 1.0
    """Its say in a joined cosine, beside the others'."""
    has_text: bool = False
    """Whether descriptions can be embedded beside it."""

    @property
    def embed_dim(self) -> int:
        return int(self.embedding.stop - self.embedding.start)


class Embedding(nn.Module):
    """Each encoder's embedding is centred and whitened, and they are joined by their weights.

    Whitening plays down what differs between pictures of one thing, whatever the subject: light,
    blur, the angle. If it is not `learned`, the one encoder's embedding stays as it is.
    """

    mean: Tensor
    whitener: Tensor

    def __init__(self, parts: Sequence[Part], is_learned: bool = False) -> None:
        super().__init__()
        self.parts, self.dims = parts, [part.embed_dim for part in parts]
        self.is_learned = is_learned or len(parts) > 1
        self.palette = next((part.palette for part in parts if part.palette), None)
        self.register_buffer("mean", torch.zeros(sum(self.dims)), self.is_learned)
        self.register_buffer("whitener", torch.zeros(RANK, sum(self.dims)), self.is_learned)

    def fit(self, pairs: Tensor) -> None:
        """pairs: (pairs, 2, features), of pictures that show the same, in many subjects"""
        for part, mean, whitener in self._by_part():
            first, second = _unit(pairs[..., part.embedding]).unbind(1)
            mean.copy_(second.mean(0))
            strongest = fit_whitener(first - second, _SHRINKAGE)[-RANK:]
            whitener[: len(strongest)] = strongest

    def forward(self, features: Tensor) -> Tensor:
        """features: (..., features); result: (..., embed_dim)"""
        if not self.is_learned:
            return features[..., self.parts[0].embedding]
        rows = features.reshape(-1, features.shape[-1])
        joined = rows.new_empty(len(rows), sum(self.dims))
        shares = joined.split_with_sizes(self.dims, 1)
        for (part, mean, whitener), share in zip(self._by_part(), shares, strict=True):
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                piece = slice(start, start + _ROWS_AT_ONCE)
                whitened = whiten(whitener, _unit(rows[piece, part.embedding]).sub_(mean))
                torch.mul(whitened, part.weight**0.5, out=share[piece])
        return joined.reshape(*features.shape[:-1], joined.shape[1])

    def of_supports(self, supports: Supports) -> Supports:
        samples = None if supports.samples is None else self(considered_samples(supports))
        palettes = supports.features[:, 0, self.palette] if self.palette else None
        return Supports(self(supports.features), supports.labels, samples, palettes=palettes)

    def of_queries(self, queries: Queries) -> Queries:
        palettes = queries.features[:, self.palette] if self.palette else None
        return replace(queries, features=self(queries.features), palettes=palettes)

    def _by_part(self) -> Iterator[tuple[Part, Tensor, Tensor]]:
        means = self.mean.split_with_sizes(self.dims)
        return zip(self.parts, means, self.whitener.split_with_sizes(self.dims, 1), strict=True)


def _unit(features: Tensor) -> Tensor:
    return functional.normalize(features, dim=-1)
