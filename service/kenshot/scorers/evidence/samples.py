"""What the episode's unlabelled pictures show of where a label ends."""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.evidence.source import LabelSource, gap
from kenshot.scorers.method import Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.statistics import SupportStatistics, fit_whitener, whiten

KEPT = 256
"""The samples that are nearest to the labels. More would slow a query and tell little."""
_SHARPNESS = 25.0  # Of the weights by which a picture is moved toward its nearest samples.
_STEPS = 3


class Samples(LabelSource):
    """It assumes nothing of their mix: they may be of the labels, of strangers or of neither."""

    columns = (
        "count",
        "nearer_to_label",
        "nearer_to_query",
        "nearest_to_query",
        "neighbours_to_label",
        "moved",
        "drifted",
        "whitened",
        "nearest_to_label",
        "label_density",
        "label_moved",
    )

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        if supports.samples is None or not len(supports.samples):
            return ()
        prototypes, points = statistics.prototypes, functional.normalize(supports.samples, dim=1)
        closeness = torch.cat([(rows @ prototypes.T).amax(1) for rows in torch.split(points, KEPT)])
        points = points[closeness.topk(min(KEPT, len(points))).indices]
        cosines = prototypes @ points.T
        # Each label counts as one more picture, so that a handful of samples decide little.
        cloud = torch.cat(
            [points, prototypes[cosines.amax(1).topk(min(KEPT, len(cosines))).indices]]
        )
        centre = cloud.mean(0)
        whitener = fit_whitener(cloud - centre)[-32:]
        moved = _moved(prototypes, cosines, points)
        nearest = cosines.topk(min(5, len(points))).values
        standing = torch.stack([nearest[:, 0], nearest.mean(1), (moved * prototypes).sum(1)], 1)
        return points, cosines, _drifted(points), centre, whitener, gap(standing)

    def measure(self, kept: Tensors, near: Neighbourhood, queries: Queries) -> Tensor:
        if not kept:
            return near.vote.new_zeros(*near.labels.shape, len(self.columns))
        points, cosines, drifted, centre, whitener, standing = kept
        query, to_label = near.query, near.prototype_cosine[..., None]
        prototypes = functional.embedding(near.labels, near.statistics.prototypes)
        of_label, of_query = functional.embedding(near.labels, cosines), query @ points.T
        label_weights, query_weights = _weights(of_label), _weights(of_query)

        def alike(labels: Tensor, queries: Tensor) -> Tensor:
            return gap(functional.cosine_similarity(labels, queries[:, None], dim=2))

        whitened = whiten(whitener, prototypes - centre)
        columns = [
            torch.full_like(near.vote, len(points)).log1p(),
            _soft_count(of_label - to_label),
            _soft_count(of_query[:, None] - near.support_cosine[..., None]),
            gap(of_query.amax(1, keepdim=True)).expand_as(near.vote),
            gap((of_label * query_weights[:, None]).sum(2)),
            alike(prototypes + label_weights @ points, query + query_weights @ points),
            alike(label_weights @ drifted, query_weights @ drifted),
            alike(whitened, whiten(whitener, query - centre)),
        ]
        return torch.cat([torch.stack(columns, 2), functional.embedding(near.labels, standing)], 2)


def _weights(cosines: Tensor) -> Tensor:
    return (_SHARPNESS * cosines).softmax(-1)


def _moved(pictures: Tensor, cosines: Tensor, points: Tensor) -> Tensor:
    return functional.normalize(pictures + _weights(cosines) @ points, dim=1)


def _drifted(points: Tensor) -> Tensor:
    """Each sample after some steps of mean shift, by which a cluster's members meet."""
    for _ in range(_STEPS):
        points = _moved(points, (points @ points.T).fill_diagonal_(-1), points)
    return points


def _soft_count(leads: Tensor) -> Tensor:
    return (leads * 50).sigmoid().sum(-1).log1p()
