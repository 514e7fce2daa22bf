"""SnaTCHer's test for a stranger (Jeong, Choi and Kim, CVPR 2021)."""

import torch
from torch import Tensor, nn


def inconsistency(
    transform: nn.Module, prototypes: Tensor, transformed: Tensor, queries: Tensor, nearest: Tensor
) -> Tensor:
    """How far the transformed set moves when each query replaces its prototype (Algorithm 1).

    It is the squared Euclidean distance, summed over the set.
    prototypes, transformed: (queries, labels, embed_dim); queries: (queries, embed_dim);
    nearest, result: (queries,)
    """
    is_replaced = torch.arange(prototypes.shape[1], device=nearest.device) == nearest[:, None]
    moved: Tensor = transform(torch.where(is_replaced[..., None], queries[:, None], prototypes))
    return (moved - transformed).square().sum((1, 2))
