"""What the episode's unlabelled pictures show of where a label ends."""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.evidence.source import Case, Source, gap
from kenshot.scorers.method import Supports, Tensors
from kenshot.scorers.origins import without_origins
from kenshot.scorers.statistics import SupportStatistics, fit_whitener, whiten

KEPT = 256
"""The samples that are nearest to the labels. More would slow a query and tell little."""
_SHARPNESS = 25.0  # Of the weights by which a picture is moved toward its nearest samples.
_STEPS, _WHITENED_AXES = 3, 32
# Samples tell nothing unless one has this share of the query's cosine to its label, to either.
_RELEVANCE = 0.8
_COPY_COSINE = 0.96  # A picture is nearer than this to its stored copy.


class Samples(Source):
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
        points = without_origins(statistics.origins, points)
        # So few samples cannot lie near all of thousands of labels, so some labels choose them.
        closeness = (points @ prototypes[:: len(prototypes) // (2 * KEPT) + 1].T).amax(1)
        points = points[closeness.topk(min(KEPT, len(points))).indices]
        cosines = prototypes @ points.T
        # Each label counts as one more picture, so that a handful of samples decide little.
        cloud = torch.cat(
            [points, prototypes[cosines.amax(1).topk(min(KEPT, len(cosines))).indices]]
        )
        centre = cloud.mean(0)
        whitener = fit_whitener(cloud - centre)[-_WHITENED_AXES:]
        moved = _moved(prototypes, cosines, points)
        nearest = cosines.topk(min(5, len(points))).values
        standing = torch.stack([nearest[:, 0], nearest.mean(1), (moved * prototypes).sum(1)], 1)
        return points, cosines, _drifted(points), centre, whitener, gap(standing)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        near, query, label = case.near, case.near.query, case.best(case.near.labels)
        if not kept:
            return query.new_zeros(len(query), len(self.columns))
        points, cosines, drifted, centre, whitener, standing = kept
        prototype, of_query = near.statistics.prototypes[label], query @ points.T
        # A query may be one of the samples, and is no evidence about itself.
        is_itself = of_query >= of_query.amax(1, keepdim=True).clamp_min(_COPY_COSINE)
        of_label, of_query = (
            each.masked_fill(is_itself, -1) for each in (cosines[label], of_query)
        )
        label_weights, query_weights = _weights(of_label), _weights(of_query)

        def alike(first: Tensor, second: Tensor) -> Tensor:
            return gap(functional.cosine_similarity(first, second))

        columns = [
            torch.full_like(case.distance, len(points)).log1p(),
            _soft_count(of_label - case.best(near.prototype_cosine)[:, None]),
            _soft_count(of_query - case.best(near.support_cosine)[:, None]),
            gap(of_query.amax(1)),
            gap((of_label * query_weights).sum(1)),
            alike(prototype + label_weights @ points, query + query_weights @ points),
            alike(label_weights @ drifted, query_weights @ drifted),
            alike(whiten(whitener, prototype - centre), whiten(whitener, query - centre)),
        ]
        nearest = of_label.amax(1).maximum(of_query.amax(1))
        can_tell = nearest > _RELEVANCE * case.best(near.prototype_cosine)
        return torch.cat([torch.stack(columns, 1), standing[label]], 1) * can_tell[:, None]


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
