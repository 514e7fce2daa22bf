"""How alike the supports of each label are, not counting copies of one photo."""

from typing import NamedTuple

import torch
from torch import Tensor

# Two supports are one photo up to a gap (1 − their cosine) of this share of the episode's mean gap,
# or of the least gap if that is more. From twice that they are two photos.
COPY_SHARE, LEAST_COPY_GAP = 0.14, 0.05
_ROWS_AT_ONCE = 192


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
    # A weighted sum, because normalising thousands of views first would copy them all.
    lengths = torch.linalg.vector_norm(views, dim=-1).clamp_min(1e-12)
    centres = ((1 / (lengths * views.shape[1]))[:, None] @ views)[:, 0]
    steadiness = torch.linalg.vector_norm(centres, dim=-1)
    return centres / steadiness.clamp_min(1e-12)[:, None], steadiness


def kinship(points: Tensor, labels: Tensor) -> Kinship:
    """points: (supports, embed_dim), of length 1; labels: (supports,), in rising order"""
    starts = torch.searchsorted(labels, labels).tolist()
    ends = torch.searchsorted(labels, labels, right=True).tolist()
    mean_gap = 1 - points.mean(0).square().sum()
    copy_gap = (COPY_SHARE * mean_gap).clamp_min(LEAST_COPY_GAP)
    blocks = []
    for first in range(0, len(points), _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE, len(points)) - 1
        rows, columns = slice(first, last + 1), slice(starts[first], ends[last])
        cosines = points[rows] @ points[columns].T
        is_kin = (labels[rows, None] == labels[columns]).to(cosines.dtype)
        distinct = ((1 - cosines) / copy_gap - 1).clamp(0, 1) * is_kin
        kin = distinct.sum(1)
        copies = (is_kin.sum(1) - kin).clamp_min(1)
        mean = (distinct * cosines).sum(1) / kin.clamp_min(1e-6)
        best = (cosines * (2 * distinct).clamp_max(1)).amax(1).maximum(mean)
        blocks.append(torch.stack([1 / copies, distinct.amax(1), mean, best]))
    return Kinship(*torch.cat(blocks, dim=1))
