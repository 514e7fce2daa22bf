"""An episode's geometry: its prototypes, and how its supports vary. Nothing here is learned."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.origins import origin_axes, without_origins
from kenshot.scorers.rows import sum_by_label

COUNTER_EXAMPLE = -1

# Two supports are one photo up to a gap (1 − their cosine) of this share of the episode's mean gap,
# or of the least gap if that is more. From twice that they are two photos.
COPY_SHARE, LEAST_COPY_GAP = 0.14, 0.05
# The variance that every direction is taken to have, seen in the supports or not: a part that
# follows the supports' own spread, and a floor for when they have none.
RELATIVE_SHRINKAGE, LEAST_SHRINKAGE = 1.2, 0.05
# What a label's spread is taken to be until its supports say otherwise, and how firmly.
_USUAL_COSINE, _USUAL_WEIGHT = 0.6, 0.3
_ROWS_AT_ONCE, _KIN_REACH = 192, 1000


class SupportStatistics(NamedTuple):
    points: Tensor
    """(supports, embed_dim): each support's mean direction over its views."""
    groups: Tensor
    """(supports,): its label, or the count of labels for a counter-example."""
    prototypes: Tensor
    """(labels, embed_dim), of length 1"""
    whitener: Tensor
    shots: Tensor
    """(labels,), with near copies of one photo as one."""
    tightness: Tensor
    """(labels,): the length of the mean of the label's points."""
    steadiness: Tensor
    """(labels,): how far the views of one support agree, up to 1."""
    spreads: Tensor
    """(labels, 3): the mean cosine between supports, that to the nearest, and the first's std."""
    episode_spread: Tensor
    """(3,): the same over all labels."""
    origins: Tensor
    """(axes, embed_dim), mostly none: the `origin_axes` that are taken out of every picture."""

    @classmethod
    def of(cls, embeddings: Tensor, labels: Tensor) -> "SupportStatistics":
        """embeddings: (supports, views, embed_dim); labels: (supports,)"""
        points, steadiness = view_centres(embeddings.float())
        count = int(labels.max()) + 1
        groups = labels.masked_fill(labels == COUNTER_EXAMPLE, count)
        origins = origin_axes(points, groups, count)
        points = without_origins(origins, points)
        rows = groups.argsort(stable=True)[: int((groups < count).sum())]
        members, labels = points.index_select(0, rows), groups[rows]
        kin = kinship(members, labels)
        shots = sum_by_label(kin.weight, labels, count)
        means = sum_by_label(members * (kin.weight / shots[labels])[:, None], labels, count)
        residuals = members.sub_(means.index_select(0, labels)).mul_(kin.weight.sqrt()[:, None])
        return cls(
            points,
            groups,
            functional.normalize(means, dim=-1),
            fit_whitener(residuals),
            shots,
            torch.linalg.vector_norm(means, dim=-1),
            sum_by_label(steadiness[rows] * kin.weight, labels, count) / shots,
            *_spreads(kin, labels, count),
            origins,
        )


class Kinship(NamedTuple):
    """Each support among the others of its label. Every field: (supports,)"""

    weight: Tensor
    """1 / the number of its copies, so that a burst counts as one photo."""
    has_kin: Tensor
    """From 0, if its label has only copies of it, to 1."""
    mean_cosine: Tensor
    best_cosine: Tensor


def view_centres(views: Tensor) -> tuple[Tensor, Tensor]:
    """Each support's mean direction over its views, and how far they agree on it, up to 1.

    views: (supports, views, embed_dim); results: (supports, embed_dim), of length 1; (supports,)
    """
    centres = views.new_zeros(len(views), views.shape[2])
    for view in views.unbind(1):  # In turn, because normalising them all would copy them all.
        length = torch.linalg.vector_norm(view, dim=1, keepdim=True).clamp_min(1e-12)
        centres = centres.addcdiv(view, length, value=1 / views.shape[1])
    steadiness = torch.linalg.vector_norm(centres, dim=-1)
    return centres / steadiness.clamp_min(1e-12)[:, None], steadiness


def kinship(points: Tensor, labels: Tensor, copy_share: float = COPY_SHARE) -> Kinship:
    """points: (supports, embed_dim), of length 1; labels: (supports,), in rising order"""
    # In a large label a support meets only those near it in this order, among which are its copies.
    order = points.sum(1).argsort(stable=True)
    order = order[labels[order].argsort(stable=True)]
    points, found = points[order], points.new_empty(len(Kinship._fields), len(points))
    starts = torch.searchsorted(labels, labels).tolist()
    ends = torch.searchsorted(labels, labels, right=True).tolist()
    mean_gap = 1 - points.mean(0).square().sum()
    copy_gap = (copy_share * mean_gap).clamp_min(LEAST_COPY_GAP)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE, len(points)) - 1
        rows = slice(first, last + 1)
        columns = slice(max(starts[first], first - _KIN_REACH), min(ends[last], last + _KIN_REACH))
        cosines = points[rows] @ points[columns].T
        is_kin = (labels[rows, None] == labels[columns]).to(cosines.dtype)
        distinct = ((1 - cosines) / copy_gap - 1).clamp(0, 1) * is_kin
        kin = distinct.sum(1)
        copies = (is_kin.sum(1) - kin).clamp_min(1)
        mean = (distinct * cosines).sum(1) / kin.clamp_min(1e-6)
        best = (cosines * (2 * distinct).clamp_max(1)).amax(1).maximum(mean)
        found[:, order[rows]] = torch.stack([1 / copies, distinct.amax(1), mean, best])
    return Kinship(*found)


def fit_whitener(residuals: Tensor, floor: float = 1.0) -> Tensor:
    """Plays down the directions in which supports differ within their labels.

    It is B such that I − BᵀB is (I + RᵀR / λ)^(−1/2), which for few supports is small to keep.
    λ is about `floor` times the mean eigenvalue. The strongest direction comes last.
    residuals R: (supports, embed_dim); result: (the lesser of supports and embed_dim, embed_dim)
    """
    count, embed_dim = residuals.shape
    is_few = count <= embed_dim
    scatter = residuals @ residuals.T if is_few else residuals.T @ residuals
    # In single precision it can fail to converge, when most labels have one support.
    variances, axes = (each.to(scatter.dtype) for each in torch.linalg.eigh(scatter.double()))
    variances = variances.clamp_min(0)
    shrinkage = LEAST_SHRINKAGE + variances.sum() * (RELATIVE_SHRINKAGE / count + floor / embed_dim)
    # Each axis has the length √variance, and is shortened by 1 − 1 / stretch.
    directions = axes.T @ residuals if is_few else (axes * variances.sqrt()).T
    stretch = (1 + variances / shrinkage).sqrt()
    whitener: Tensor = directions * (shrinkage * stretch * (stretch + 1)).rsqrt()[:, None]
    return whitener


def whiten(whitener: Tensor, features: Tensor) -> Tensor:
    """features, result: (..., embed_dim), the result of length 1"""
    return functional.normalize(features - features @ whitener.T @ whitener, dim=-1)


def mean_by_label(values: Tensor, statistics: SupportStatistics) -> Tensor:
    """values: (supports, columns); result: (labels, columns)"""
    count, ones = len(statistics.shots), torch.ones_like(values[:, :1])
    sums, sizes = (sum_by_label(x, statistics.groups, count + 1)[:count] for x in (values, ones))
    return sums / sizes


def _spreads(kin: Kinship, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """results: (labels, 3), by label; (3,), for the episode"""
    weight = kin.weight * kin.has_kin.square()
    moments = [torch.ones_like(weight), kin.mean_cosine, kin.best_cosine, kin.mean_cosine.square()]
    sums = sum_by_label(torch.stack(moments, dim=1) * weight[:, None], labels, count)
    # In the episode's figures, a label of many supports counts for little more than one of few.
    pooled = (sums / (1 + sums[:, :1] / 10)).sum(0, keepdim=True)
    usual = sums.new_tensor([1, _USUAL_COSINE, _USUAL_COSINE, _USUAL_COSINE**2])
    pooled = pooled + _USUAL_WEIGHT * usual
    sums = torch.cat([sums + _USUAL_WEIGHT * pooled / pooled[:, :1], pooled])
    mean, best, square = (sums[:, 1:] / sums[:, :1]).unbind(1)
    spreads = torch.stack([mean, best, ((square - mean.square()).clamp_min(0) + 1e-4).sqrt()], 1)
    return spreads[:-1], spreads[-1]
