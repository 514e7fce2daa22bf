"""Summing and sampling an episode's supports."""

from torch import Tensor


def sum_by_label(values: Tensor, labels: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, labels, values)


def even_sample(points: Tensor, rows: Tensor, at_most: int) -> Tensor:
    """Some of these rows of the points: the same ones whatever the supports' order."""
    return rows[points.sum(1)[rows].argsort()[:: len(rows) // at_most + 1]]
