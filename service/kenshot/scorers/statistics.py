"""An episode's geometry: its prototypes, and how its supports vary. Nothing here is learned."""

from collections.abc import Sized
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.inputs import COUNTER_EXAMPLE, Supports
from kenshot.scorers.spectrum import RANK, SAMPLED, Spectrum, sample_rows

MOST_EXACT_SUPPORTS = 2000
"""Past so many, how they vary is estimated from a sample, so that a change stalls no query long."""
# Two supports are duplicates up to a gap (1 − their cosine) of this share of the episode's mean
# gap, or of the least gap if that is more. From twice that they are two photos.
DUPLICATE_SHARE, LEAST_DUPLICATE_GAP = 0.14, 0.05
# The variance that every direction is taken to have, seen in the supports or not: a part that
# follows the supports' own spread, and a floor for when they have none.
RELATIVE_SHRINKAGE, LEAST_SHRINKAGE = 1.2, 0.05
# What a label's spread is taken to be until its supports say otherwise, and how firmly.
_USUAL_COSINE, _USUAL_WEIGHT = 0.6, 0.3
_RIDGE, _INTERCEPT = 0.1, 0.55
# A spectrum discounts less of what labels have in common, so its shares come out too large.
_SAMPLED_SHARE = 0.5
_ROWS_AT_ONCE, _KIN_REACH = 64, 1000


class SupportStatistics(NamedTuple):
    """The candidates are the labels, and then all the counter-examples as one more."""

    points: Tensor
    """(supports, embed_dim): each support's mean direction over its views."""
    groups: Tensor
    """(supports,): its candidate."""
    is_label: Tensor
    """(candidates,)"""
    prototypes: Tensor
    """(candidates, embed_dim), of length 1"""
    duals: Tensor
    """(candidates, embed_dim + 1): see `_duals`."""
    whitener: Tensor
    shots: Tensor
    """(candidates,), with duplicates as one."""
    tightness: Tensor
    """(candidates,): the length of the mean of its points."""
    steadiness: Tensor
    """(candidates,): how far the views of one support agree, up to 1."""
    spreads: Tensor
    """(candidates, 3): its supports' mean cosine, that to the nearest, and the first's std."""
    episode_spread: Tensor
    """(3,): the same over all labels."""

    @classmethod
    def of(cls, supports: Supports) -> "SupportStatistics":
        points, steadiness = view_centres(supports.features.float())
        label_count = int(supports.labels.max()) + 1
        groups = supports.labels.masked_fill(supports.labels == COUNTER_EXAMPLE, label_count)
        kin = kinship(points, groups)
        shots = sum_by_group(kin.weight, groups)
        means = _weighted_sums(points, kin.weight / shots[groups], groups)
        fit = _fit_to_sample if is_large(groups) else _fit_exactly
        return cls(
            points,
            groups,
            torch.arange(len(shots), device=shots.device) < label_count,
            functional.normalize(means, dim=-1),
            *fit(_Weighted(points, groups, kin.weight), means, label_count),
            shots,
            torch.linalg.vector_norm(means, dim=-1),
            sum_by_group(steadiness * kin.weight, groups) / shots,
            *_spreads(kin, groups, label_count),
        )


def is_large(supports: Sized) -> bool:
    return len(supports) > MOST_EXACT_SUPPORTS


class _Weighted(NamedTuple):
    points: Tensor
    groups: Tensor
    weights: Tensor

    @property
    def roots(self) -> Tensor:
        return self.weights.sqrt()[:, None]

    def residuals(self, means: Tensor, label_count: int) -> Tensor:
        """Counter-examples are of no one kind, so their spread says nothing of a label's."""
        return ((self.points - means[self.groups]) * self.roots)[self.groups < label_count]


def _fit_exactly(supports: _Weighted, means: Tensor, label_count: int) -> tuple[Tensor, Tensor]:
    """results: the duals and the whitener"""
    roots = supports.roots
    duals = _duals(with_intercept(supports.points).mul_(roots), supports.groups, roots)
    return duals, fit_whitener(supports.residuals(means, label_count))


def _fit_to_sample(supports: _Weighted, means: Tensor, label_count: int) -> tuple[Tensor, Tensor]:
    """As `_fit_exactly`, with each scatter matrix as the `Spectrum` of some of the supports."""
    points, groups, weights = supports
    rows = sample_rows(points, SAMPLED)
    some = _Weighted(points[rows], groups[rows], weights[rows] * (len(points) / len(rows)))
    overall = Spectrum.of(with_intercept(some.points) * some.roots)
    whitener = sketch_whitener(some.residuals(means, label_count), len(points))
    return overall.solve(with_intercept(means), _RIDGE).mul_(_SAMPLED_SHARE), whitener


class Kinship(NamedTuple):
    """Each support among the others of its label. Every field: (supports,)"""

    weight: Tensor
    """1 / the number of its duplicates, so that a burst counts as one photo."""
    has_kin: Tensor
    """From 0, if its label has only duplicates of it, to 1."""
    mean_cosine: Tensor
    best_cosine: Tensor


def view_centres(views: Tensor) -> tuple[Tensor, Tensor]:
    """Each support's mean direction over its views, and how far they agree on it, up to 1.

    views: (supports, views, embed_dim); results: (supports, embed_dim), of length 1; (supports,)
    """
    if views.shape[1] == 1:
        return functional.normalize(views[:, 0], dim=-1), views.new_ones(len(views))
    centres = views.new_zeros(len(views), views.shape[2])
    for view in views.unbind(1):  # In turn, because normalising them all would copy them all.
        length = torch.linalg.vector_norm(view, dim=1, keepdim=True).clamp_min(1e-12)
        centres = centres.addcdiv(view, length, value=1 / views.shape[1])
    steadiness = torch.linalg.vector_norm(centres, dim=-1)
    return centres / steadiness.clamp_min(1e-12)[:, None], steadiness


def kinship(points: Tensor, labels: Tensor, share: float = DUPLICATE_SHARE) -> Kinship:
    """points: (supports, embed_dim), of length 1; labels: (supports,)"""
    # In a large label a support meets only those near it in this order, as its duplicates are.
    order = points.sum(1).argsort(stable=True)
    order = order[labels[order].argsort(stable=True)]
    labels, found = labels[order], points.new_empty(len(Kinship._fields), len(points))
    starts = torch.searchsorted(labels, labels).tolist()
    ends = torch.searchsorted(labels, labels, right=True).tolist()
    mean_gap = 1 - points.mean(0).square().sum()
    duplicate_gap = (share * mean_gap).clamp_min(LEAST_DUPLICATE_GAP)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE, len(points)) - 1
        rows = slice(first, last + 1)
        columns = slice(max(starts[first], first - _KIN_REACH), min(ends[last], last + _KIN_REACH))
        near = points.index_select(0, order[columns])
        cosines = near[first - columns.start :][: last + 1 - first] @ near.T
        is_kin = (labels[rows, None] == labels[columns]).to(cosines.dtype)
        distinct = ((1 - cosines) / duplicate_gap - 1).clamp(0, 1) * is_kin
        kin = distinct.sum(1)
        duplicates = (is_kin.sum(1) - kin).clamp_min(1)
        mean = (distinct * cosines).sum(1) / kin.clamp_min(1e-6)
        best = (cosines * (2 * distinct).clamp_max(1)).amax(1).maximum(mean)
        found[:, order[rows]] = torch.stack([1 / duplicates, distinct.amax(1), mean, best])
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
    shrinkage = _shrinkage(variances.sum(), count, floor / embed_dim)
    # Each axis has the length √variance, and is shortened by 1 − 1 / stretch.
    directions = axes.T @ residuals if is_few else (axes * variances.sqrt()).T
    stretch = (1 + variances / shrinkage).sqrt()
    whitener: Tensor = directions * (shrinkage * stretch * (stretch + 1)).rsqrt()[:, None]
    return whitener


def sketch_whitener(residuals: Tensor, count: int, rank: int = RANK) -> Tensor:
    """As `fit_whitener`, for only the strongest directions. count: of the supports in all"""
    spectrum = Spectrum.of(residuals, rank)
    return spectrum.whitener(_shrinkage(spectrum.total, count, 1 / residuals.shape[1]))


def _shrinkage(total_variance: Tensor, count: int, least_share: float) -> Tensor:
    return LEAST_SHRINKAGE + total_variance * (RELATIVE_SHRINKAGE / max(1, count) + least_share)


def whiten(whitener: Tensor, features: Tensor) -> Tensor:
    """features, result: (..., embed_dim), the result of length 1"""
    return functional.normalize(features - features @ whitener.T @ whitener, dim=-1)


def sum_by_group(values: Tensor, groups: Tensor, count: int = 0) -> Tensor:
    """values: (supports, ...); groups: (supports,); result: (`count`, or else the groups, ...)"""
    sums = values.new_zeros(count or int(groups.max()) + 1, *values.shape[1:])
    return sums.index_add(0, groups, values)


def _weighted_sums(points: Tensor, weights: Tensor, groups: Tensor) -> Tensor:
    """As `sum_by_group` of their products, in one pass over the points."""
    rows, counts = groups.argsort(stable=True), groups.bincount()
    starts = counts.cumsum(0) - counts
    return functional.embedding_bag(
        rows, points, starts, mode="sum", per_sample_weights=weights[rows]
    )


def mean_by_group(values: Tensor, groups: Tensor) -> Tensor:
    """values: (supports, columns); result: (groups, columns)"""
    return sum_by_group(values, groups) / groups.bincount()[:, None]


def with_intercept(points: Tensor) -> Tensor:
    return functional.pad(points, (0, 1), value=_INTERCEPT)


def _duals(points: Tensor, groups: Tensor, roots: Tensor) -> Tensor:
    """Their products with a query give each candidate's mean share in it, by ridge regression.

    What several candidates' supports have in common goes to none of them. So phone photos, which
    only some products of a catalogue have, do not draw every other phone photo.
    points: (supports, n), times `roots`, the square roots of their weights; result: (groups, n)
    """
    is_few = len(points) <= points.shape[1]
    scatter = points @ points.T if is_few else points.T @ points
    scatter.diagonal().add_(_RIDGE)
    sums = sum_by_group(roots * (torch.linalg.solve(scatter, points) if is_few else points), groups)
    duals: Tensor = sums if is_few else torch.linalg.solve(scatter, sums.T).T
    return duals / sum_by_group(roots.square(), groups)


def _spreads(kin: Kinship, groups: Tensor, label_count: int) -> tuple[Tensor, Tensor]:
    """results: (candidates, 3); (3,), for the episode"""
    weight = kin.weight * kin.has_kin.square()
    moments = [torch.ones_like(weight), kin.mean_cosine, kin.best_cosine, kin.mean_cosine.square()]
    sums = sum_by_group(torch.stack(moments, dim=1) * weight[:, None], groups)
    # In the episode's figures, a label of many supports counts for little more than one of few.
    pooled = (sums / (1 + sums[:, :1] / 10))[:label_count].sum(0, keepdim=True)
    usual = sums.new_tensor([1, _USUAL_COSINE, _USUAL_COSINE, _USUAL_COSINE**2])
    pooled = pooled + _USUAL_WEIGHT * usual
    sums = torch.cat([sums + _USUAL_WEIGHT * pooled / pooled[:, :1], pooled])
    mean, best, square = (sums[:, 1:] / sums[:, :1]).unbind(1)
    spreads = torch.stack([mean, best, ((square - mean.square()).clamp_min(0) + 1e-4).sqrt()], 1)
    return spreads[:-1], spreads[-1]
