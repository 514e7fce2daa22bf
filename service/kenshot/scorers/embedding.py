"""Several encoders' features as one embedding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.method import Queries, Supports
from kenshot.scorers.statistics import fit_whitener, whiten

RANK = 96
"""The directions that are played down, of each encoder."""
_SHRINKAGE, _RIDGE = 0.7, 1e-3
CONDITIONS = "night", "grey", "sideways", "snapshot", "tiny", "packshot"


class Part(NamedTuple):
    """Where one encoder's output lies among a picture's features."""

    name: str
    embedding: slice
    palette: slice | None = None
    weight: float = 1.0
    """Its say in a joined cosine, beside the others'."""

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
    probe: Tensor

    def __init__(self, parts: Sequence[Part], is_learned: bool = False) -> None:
        super().__init__()
        self.parts, self.dims = parts, [part.embed_dim for part in parts]
        self.is_learned = is_learned or len(parts) > 1
        self.palette = next((part.palette for part in parts if part.palette), None)
        self.register_buffer("mean", torch.zeros(sum(self.dims)), self.is_learned)
        self.register_buffer("whitener", torch.zeros(RANK, sum(self.dims)), self.is_learned)
        self.register_buffer("probe", torch.zeros(sum(self.dims), len(CONDITIONS)), self.is_learned)

    def fit(self, pairs: Tensor, conditions: Tensor) -> None:
        """To pairs of pictures that show the same, of many subjects.

        pairs: (pairs, 2, features); conditions: (pairs, CONDITIONS), 1 for that of the first
        """
        if not self.is_learned:
            return
        for part, mean, whitener in self._by_part():
            first, second = _unit(pairs[..., part.embedding]).unbind(1)
            mean.copy_(second.mean(0))
            strongest = fit_whitener(first - second, _SHRINKAGE)[-RANK:]
            whitener[: len(strongest)] = strongest
        rows = self._centred(pairs.flatten(0, 1))
        targets = torch.stack([conditions, 0 * conditions], 1).flatten(0, 1)
        scatter = rows.T @ rows + _RIDGE * len(rows) * torch.eye(rows.shape[1])
        self.probe.copy_(torch.linalg.solve(scatter, rows.T @ targets))

    def forward(self, features: Tensor) -> Tensor:
        """features: (..., features); result: (..., embed_dim)"""
        if not self.is_learned:
            return features[..., self.parts[0].embedding]
        return self._whitened(self._centred(features))

    def of_supports(self, supports: Supports) -> Supports:
        embeddings, palettes, conditions = self._described(supports.features)
        return replace(
            supports,
            features=embeddings,
            samples=None if supports.samples is None else self(supports.samples),
            palettes=None if palettes is None else palettes[:, 0],
            conditions=None if conditions is None else conditions[:, 0],
        )

    def of_queries(self, queries: Queries) -> Queries:
        embeddings, palettes, conditions = self._described(queries.features)
        return replace(queries, features=embeddings, palettes=palettes, conditions=conditions)

    def _described(self, features: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The embeddings, the palettes, and about 1 for each of the `CONDITIONS` that is shown."""
        palettes = features[..., self.palette] if self.palette else None
        if not self.is_learned:
            return self(features), palettes, None
        centred = self._centred(features)
        return self._whitened(centred), palettes, centred @ self.probe

    def _whitened(self, centred: Tensor) -> Tensor:
        pairs = zip(self._by_part(), centred.split_with_sizes(self.dims, -1), strict=True)
        return torch.cat([whiten(own, x) * part.weight**0.5 for (part, _, own), x in pairs], -1)

    def _centred(self, features: Tensor) -> Tensor:
        return torch.cat([_unit(features[..., x.embedding]) for x in self.parts], -1) - self.mean

    def _by_part(self) -> Iterator[tuple[Part, Tensor, Tensor]]:
        means, whiteners = (
            self.mean.split_with_sizes(self.dims),
            self.whitener.split_with_sizes(self.dims, 1),
        )
        return zip(self.parts, means, whiteners, strict=True)


def _unit(features: Tensor) -> Tensor:
    return functional.normalize(features, dim=-1)
