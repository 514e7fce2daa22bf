"""Kernel ridge regression from the supports nearest a query to their labels.

Unlike a prototype, it follows a label that has several looks, and gives a support that is there
many times no more say than one.
"""

import torch
from torch import Tensor

SHARPNESS = 2.5
RIDGE = 0.05


def votes(neighbours: Tensor, cosines: Tensor) -> tuple[Tensor, Tensor]:
    """Each neighbour's say, (K + λI)⁻¹k, and the share of the query that they explain together.

    neighbours: (queries, neighbours, embed_dim), of length 1; cosines, to the query, and the first
    result: (queries, neighbours); the second: (queries,)
    """
    kernel = _kernel(neighbours @ neighbours.mT)
    kernel.diagonal(dim1=1, dim2=2).fill_(1 + RIDGE)
    affinities = _kernel(cosines)
    factor = torch.linalg.cholesky_ex(kernel).L
    says = torch.cholesky_solve(affinities[..., None], factor)[..., 0]
    return says, (says * affinities).sum(1)


def _kernel(cosines: Tensor) -> Tensor:
    return (SHARPNESS * (cosines - 1)).exp()
