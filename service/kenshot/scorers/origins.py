"""Episodes in which only some labels have supports from where the queries come from.

With a packshot of every product and phone photos of a few, any phone photo is nearest to those
few. So the axes along which supports part by their origin are taken out of the embedding.
"""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.rows import even_sample, sum_by_label

AXES = 2
# The root mean square of the cosines between the residuals of different labels' supports is below
# 0.1 if they have one origin.
_LEAST_AGREEMENT = 0.15
_LEAST_STD = 0.2  # Of the residuals along the first axis.
_LEAST_LACKING = 0.2  # The share of labels whose supports all lie at one place on it.
_ROWS = 300


def origin_axes(points: Tensor, groups: Tensor, count: int) -> Tensor:
    """points: (supports, embed_dim); groups: (supports,); result: (none or AXES, embed_dim)"""
    sizes = groups.bincount(minlength=count + 1)
    sizes[count] = 0  # Counter-examples are of no one kind.
    if count < 3 or (sizes > 1).sum() < 2:
        return points[:0]
    rows = even_sample(points, (sizes[groups] > 1).nonzero()[:, 0], _ROWS)
    labels = groups[rows]
    residuals = points[rows] - sum_by_label(points, groups, count + 1)[labels] / sizes[labels, None]
    products, is_across = residuals @ residuals.T, labels[:, None] != labels
    most = torch.outer(products.diagonal(), products.diagonal())
    if (products.square() * is_across).sum() <= _LEAST_AGREEMENT**2 * (most * is_across).sum():
        return points[:0]
    strongest = torch.linalg.eigh(products.double()).eigenvectors.to(points).T[-AXES:]
    axes = functional.normalize(strongest @ residuals, dim=1)
    along, std = points @ axes[-1], (residuals @ axes[-1]).std()
    highs, lows = (
        along.new_zeros(count + 1).scatter_reduce(0, groups, along, how, include_self=False)[:count]
        for how in ("amax", "amin")
    )
    lacking = (highs - lows < std).float().mean()
    return axes if std > _LEAST_STD and lacking > _LEAST_LACKING else points[:0]


def without_origins(axes: Tensor, points: Tensor) -> Tensor:
    """points, result: (pictures, embed_dim), of length 1"""
    return functional.normalize(points - points @ axes.T @ axes, dim=1) if len(axes) else points
