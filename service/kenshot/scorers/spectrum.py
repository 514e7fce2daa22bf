"""How a large episode's pictures vary, at a cost that does not grow with their number."""

from typing import NamedTuple

import torch
from torch import Tensor

RANK, SAMPLED = 96, 1500
_SCRAMBLE = 100


class Spectrum(NamedTuple):
    """A scatter matrix, as its strongest axes and one variance for all other directions."""

    variances: Tensor
    """(rank,), the greatest last"""
    axes: Tensor
    """(rank, embed_dim), of length 1"""
    rest: Tensor

    @classmethod
    def of(cls, rows: Tensor, rank: int = RANK) -> "Spectrum":
        """Of rowsᵀ rows, by a randomised range finder (Halko, Martinsson and Tropp, 2011)."""
        embed_dim = rows.shape[1]
        rank = min(rank, embed_dim)
        probes = torch.randn(embed_dim, rank, generator=torch.Generator().manual_seed(0))
        basis = torch.linalg.qr(rows.T @ (rows @ probes.to(rows))).Q
        projected = rows @ basis
        variances, turns = torch.linalg.eigh((projected.T @ projected).double())
        variances = variances.to(rows.dtype).clamp_min(0)
        rest = (rows.norm().square() - variances.sum()).clamp_min(0) / max(1, embed_dim - rank)
        return cls(variances.maximum(rest), (basis @ turns.to(rows.dtype)).T, rest)

    @property
    def total(self) -> Tensor:
        return self.variances.sum() + self.rest * (self.axes.shape[1] - len(self.axes))

    def whitener(self, shrinkage: Tensor) -> Tensor:
        """B such that I − BᵀB is a multiple of (scatter + shrinkage × I)^(−1/2)."""
        kept = ((self.rest + shrinkage) / (self.variances + shrinkage)).sqrt()
        return self.axes * (1 - kept).sqrt()[:, None]

    def solve(self, vectors: Tensor, ridge: float) -> Tensor:
        """vectors (scatter + ridge × I)⁻¹. vectors, result: (n, embed_dim)"""
        removed = 1 - (self.rest + ridge) / (self.variances + ridge)
        return vectors.addmm(vectors @ self.axes.T * -removed, self.axes).div_(self.rest + ridge)


def sample_rows(points: Tensor, count: int) -> Tensor:
    """Each row draws its own lot, so their order changes none, and one more row at most one."""
    lots = (points.sum(1) * _SCRAMBLE).remainder(1)
    return lots.topk(min(count, len(points))).indices
