"""The default method: SnaTCHer (Jeong, Choi and Kim, CVPR 2021) on whitened embeddings."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.method import Judgement, Method, Queries, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.transforms import TRANSFORMS

BLANK_COUNT = 32
_BLANK_COSINE = 0.75
# So that a label whose own supports are plain, such as an empty white shelf, keeps its queries.
_BLANK_LEAD = 0.1


class Snatcher(Method):
    """Ranks by the distance to the transformed prototypes (equation 10) and by the discriminant.

    The distance is Algorithm 1's, for the label that comes first.
    """

    blanks: Tensor

    def __init__(self, embed_dim: int, transform: str = "ltn") -> None:
        super().__init__()
        self.transform = TRANSFORMS[transform](embed_dim)
        self.log_weights = nn.Parameter(torch.tensor([5.5, 7.0, 1.0]).log())
        self.register_buffer("blanks", torch.zeros(BLANK_COUNT, embed_dim))

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Judgement:
        embed_dim = near.whitened_query.shape[1]
        # At this length the channels have a variance of 1, like the transform's output.
        query = near.whitened_query * math.sqrt(embed_dim)
        prototypes = near.whitened_prototypes * math.sqrt(embed_dim)
        transformed = self.transform(prototypes)
        distances = (transformed - query[:, None]).square().mean(2)
        # A prototype of many shots lies nearer to everything than one of few, which is undone here.
        handicap = near.statistics.shots.take(near.labels).log()
        weights = self.log_weights.exp()
        logits = torch.stack([-distances, near.vote, -handicap], dim=2) @ weights
        if len(near.statistics.origins):
            # The mean cosine to a label's supports gains nothing from their number or their origin.
            to_mean = near.prototype_cosine * near.statistics.tightness.take(near.labels)
            logits = to_mean * 2 * weights.sum()

        def distance(best: Tensor) -> Tensor:
            return inconsistency(self.transform, prototypes, transformed, query, best) / embed_dim

        return Judgement(logits, distance, self._is_blank(near))

    def remember_blanks(self, embeddings: Tensor) -> None:
        """embeddings: (BLANK_COUNT, embed_dim), of frames that show nothing"""
        self.blanks.copy_(functional.normalize(embeddings, dim=1))

    def _is_blank(self, near: Neighbourhood) -> Tensor:
        """Similarities alone cannot tell a covered lens from one more member of a loose label."""
        to_blank, to_support = (near.query @ self.blanks.T).amax(1), near.support_cosine.amax(1)
        return to_blank > (to_support + _BLANK_LEAD).clamp_min(_BLANK_COSINE)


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
