"""Several encoders' features as one embedding."""

from collections.abc import Iterator, Sequence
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
        return self._embedded(features)[0]

    def of_supports(self, supports: Supports) -> Supports:
        features, samples = supports.features, supports.samples
        embeddings, conditions = self._embedded(features)
        return Supports(
            embeddings,
            supports.labels,
            None if samples is None else self(samples),
            features[:, 0, self.palette] if self.palette else None,
            None if conditions is None else conditions[:, 0],
            supports.patches,
        )

    def of_queries(self, queries: Queries) -> Queries:
        embeddings, conditions = self._embedded(queries.features)
        palettes = queries.features[:, self.palette] if self.palette else None
        return Queries(embeddings, queries.patches, queries.support_patches, palettes, conditions)

    def _embedded(self, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """The embeddings, and about 1 for each of the `CONDITIONS` that a picture shows."""
        if not self.is_learned:
            return features[..., self.parts[0].embedding], None
        centred = self._centred(features)
        embeddings = [
            whiten(whitener, own) * part.weight**0.5
            for (part, _, whitener), own in zip(
                self._by_part(), centred.split_with_sizes(self.dims, -1), strict=True
            )
        ]
        return torch.cat(embeddings, -1), centred @ self.probe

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
