"""The default method: SnaTCHer (Jeong, Choi and Kim, CVPR 2021) on whitened embeddings."""

import math

import torch
from torch import Tensor, nn

from kenshot.scorers.inputs import Queries, Tensors
from kenshot.scorers.method import Method, Opinion
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.transforms import TRANSFORMS


class Snatcher(Method):
    """Its logits are equation 10's and its distance is Algorithm 1's. Both are only evidence."""

    ranks = False

    def __init__(self, embed_dim: int, transform: str = "ltn") -> None:
        super().__init__()
        self.transform = TRANSFORMS[transform](embed_dim)
        self.log_scale = nn.Parameter(torch.tensor(10.0).log())

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion:
        embed_dim = near.whitened_query.shape[1]
        # At this length the channels have a variance of 1, like the transform's output.
        query = near.whitened_query * math.sqrt(embed_dim)
        prototypes = near.whitened_prototypes * math.sqrt(embed_dim)
        transformed = self.transform(prototypes)
        distances = (transformed - query[:, None]).square().mean(2)
        moved = inconsistency(self.transform, prototypes, transformed, query, distances.argmin(1))
        return Opinion(-distances * self.log_scale.exp(), moved / embed_dim)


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
