"""What the episode's unlabelled pictures show of where a label ends."""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.inputs import Supports, Tensors
from kenshot.scorers.sources.source import Case, Source, among_others, gap, side_by_side, whose
from kenshot.scorers.spectrum import sample_rows
from kenshot.scorers.statistics import (
    SupportStatistics,
    fit_whitener,
    is_large,
    sketch_whitener,
    whiten,
)

KEPT = 256
"""The samples that are nearest to the labels. More would slow a query and tell little."""
_MOST_PAIRS = 750_000  # Of a sample and a label, in a large episode.
_SHARPNESS = 25.0  # Of the weights by which a picture is moved toward its nearest samples.
_STEPS, _WHITENED_AXES = 3, 32
_WALK_GOES_ON = 0.8  # The chance that a walk from sample to sample takes one more step.
# Samples tell nothing unless one has this share of the query's cosine to its label, to either.
_RELEVANCE = 0.8
_ITSELF_COSINE = 0.96  # A picture is nearer than this to its stored copy.


class Samples(Source):
    """It assumes nothing of their mix: they may be of the labels, of strangers or of neither."""

    columns = (
        "count",
        "nearest_to_query",
        "nearer_to_label",
        "nearer_to_query",
        "neighbours_to_label",
        *whose("moved", "drifted", "whitened", "reached"),
        "nearest_to_label",
        "label_density",
        "label_moved",
    )
    alone = (*columns[1:5], "own.moved", "own.drifted", *columns[-3:])

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        if supports.samples is None or not len(supports.samples):
            return ()
        prototypes, points = statistics.prototypes, functional.normalize(supports.samples, dim=1)
        cosines = prototypes @ points.T
        kept = cosines.amax(0).topk(min(KEPT, len(points))).indices
        points, cosines = points[kept], cosines[:, kept]
        # Each label counts as one more picture, so that a handful of samples decide little.
        cloud = torch.cat(
            [points, prototypes[cosines.amax(1).topk(min(KEPT, len(cosines))).indices]]
        )
        centre = cloud.mean(0)
        if is_large(statistics.points):
            whitener = sketch_whitener(cloud - centre, len(cloud), 2 * _WHITENED_AXES)
        else:
            whitener = fit_whitener(cloud - centre)
        whitener = whitener[-_WHITENED_AXES:]
        to_samples, drifted = points @ points.T, _drifted(points)
        unmoved = _cosine_to_moved(cosines, to_samples)
        nearest = cosines.topk(min(5, len(points))).values
        standing = torch.stack([nearest[:, 0], nearest.mean(1), unmoved], 1)
        steps = _weights(torch.cat([to_samples.clone().fill_diagonal_(-1), cosines.T], 1))
        among, ends = steps.split_with_sizes([len(points), len(prototypes)], 1)
        reach = torch.linalg.inv(torch.eye(len(points)).to(among) - _WALK_GOES_ON * among) @ ends
        grams = to_samples, drifted @ drifted.T
        return points, cosines, reach.T, *grams, centre, whitener, gap(standing)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        near, query, label = case.near, case.near.query[:, None], case.near.candidates
        if not kept:
            return query.new_zeros(*label.shape, len(self.columns))
        points, cosines, reach, to_samples, to_drifted, centre, whitener, standing = kept
        prototype, of_query = near.statistics.prototypes[label], query @ points.T
        to_label, to_query = cosines[label], of_query
        # A query may be one of the samples, and is no evidence about itself.
        is_itself = of_query >= of_query.amax(2, keepdim=True).clamp_min(_ITSELF_COSINE)
        of_label, of_query = (x.masked_fill(is_itself, -1) for x in (to_label, to_query))
        label_weights, query_weights = _weights(of_label), _weights(of_query)
        # Sums of samples are compared through the samples' cosines, of which there are fewer.
        across, label_step, query_step = _products(label_weights, query_weights, to_samples)
        across = across + near.prototype_cosine + _dot(label_weights, to_query)
        moved = _cosine(
            across + _dot(query_weights, to_label),
            1 + 2 * _dot(label_weights, to_label) + label_step,
            1 + 2 * _dot(query_weights, to_query) + query_step,
        )
        likeness = [
            moved,
            _cosine(*_products(label_weights, query_weights, to_drifted)),
            _dot(whiten(whitener, prototype - centre), whiten(whitener, query - centre)),
            (query_weights * reach[label]).sum(2).clamp(0, 1).sqrt() / 2,
        ]
        places = [
            _soft_count(of_label - near.prototype_cosine[..., None]),
            _soft_count(of_query - near.support_cosine[..., None]),
            gap((of_label * query_weights).sum(2)),
        ]
        columns = side_by_side(
            query.new_full((1, 1, 1), len(points)).log1p(),
            gap(of_query.amax(2, keepdim=True)),
            torch.stack(places, 2),
            gap(among_others(torch.stack(likeness, 2))),
            standing[label],
        )
        nearest = torch.cat([of_label[:, 0], of_query[:, 0]], 1).amax(1)
        return columns * (nearest > _RELEVANCE * near.prototype_cosine[:, 0])[:, None, None]


def considered_samples(supports: Supports) -> Tensor:
    """All of them, unless comparing each with every label would hold up the queries."""
    assert supports.samples is not None
    if not is_large(supports.labels):
        return supports.samples
    count = max(KEPT, _MOST_PAIRS // (int(supports.labels.max()) + 2))
    return supports.samples[sample_rows(supports.samples, count)]


def _weights(cosines: Tensor) -> Tensor:
    return (_SHARPNESS * cosines).softmax(-1)


def _moved(pictures: Tensor, cosines: Tensor, points: Tensor) -> Tensor:
    return functional.normalize(pictures + _weights(cosines) @ points, dim=1)


def _cosine_to_moved(cosines: Tensor, among_samples: Tensor) -> Tensor:
    """Each picture's cosine to its `_moved` self, which its cosines to the samples settle."""
    weights = _weights(cosines)
    along, step = _dot(weights, cosines), _dot(weights @ among_samples, weights)
    return _cosine(1 + along, 1 + 2 * along + step, 1)


def _products(first: Tensor, second: Tensor, gram: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of two weighted sums of points: with each other, and each with itself."""
    of_first = first @ gram
    return _dot(of_first, second), _dot(of_first, first), _dot(second @ gram, second)


def _cosine(product: Tensor, square: Tensor, other_square: Tensor | float) -> Tensor:
    return product * (square * other_square).clamp_min(1e-12).rsqrt()


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-1)


def _drifted(points: Tensor) -> Tensor:
    """Each sample after some steps of mean shift, by which a cluster's members meet."""
    for _ in range(_STEPS):
        points = _moved(points, (points @ points.T).fill_diagonal_(-1), points)
    return points


def _soft_count(leads: Tensor) -> Tensor:
    return (leads * 50).sigmoid().sum(-1).log1p()
