"""What a source of evidence is."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kenshot.scorers.inputs import Queries, Supports, Tensors
from kenshot.scorers.method import Opinion
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.statistics import SupportStatistics


class Case(NamedTuple):
    """A batch of queries, their shortlists, and what the method made of them."""

    queries: Queries
    near: Neighbourhood
    opinion: Opinion


class Source(nn.Module):
    """One kind of evidence, as named columns. Where it has nothing to tell, it gives zeros."""

    columns: Sequence[str]
    alone: Sequence[str] = ()
    """Those that no other label has a part in. Only they count in a `multi_label` episode."""

    def __init__(self, embed_dim: int) -> None:
        super().__init__()

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        """What it needs of the episode, worked out once."""
        return ()

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        """By default, each one's row of what was kept. result: (queries, candidates, columns)"""
        return nn.functional.embedding(case.near.candidates, kept[0])


def gap(cosines: Tensor, least: float = 0.02) -> Tensor:
    """The logarithm of a distance, so that a ratio of two, which has no scale, is a difference."""
    return (1 + least - cosines).clamp_min(least).log()


def side_by_side(*columns: Tensor) -> Tensor:
    """Each: (queries or 1, candidates or 1, columns); result: (queries, candidates, columns)"""
    shape = [max(each.shape[axis] for each in columns) for axis in (0, 1)]
    return torch.cat([each.expand(*shape, -1) for each in columns], 2)


def among_others(values: Tensor) -> Tensor:
    """Each candidate's own values, then the greatest and the mean of the others', or else zeros.

    values: (queries, candidates, columns); result: (queries, candidates, 3 × columns)
    """
    if values.shape[1] == 1:
        return nn.functional.pad(values, (0, 2 * values.shape[2]))
    first, second = values.topk(2, dim=1).values.split_with_sizes([1, 1], 1)
    mean = (values.sum(1, keepdim=True) - values) / (values.shape[1] - 1)
    return torch.cat([values, torch.where(values == first, second, first), mean], 2)


def whose(*names: str) -> list[str]:
    """The columns that `among_others` makes of these."""
    return [f"{which}.{name}" for which in ("own", "rival", "others") for name in names]
