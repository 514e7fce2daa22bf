"""How near strangers come in this subject, as the labels' supports show to one another."""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.evidence.source import Case, Source, gap
from kenshot.scorers.method import Supports, Tensors
from kenshot.scorers.rows import even_sample
from kenshot.scorers.statistics import SupportStatistics

_TRIED, _NEAREST = 400, 3
_LOW_QUANTILE = 0.1


class Rivals(Source):
    """A label's rivals are the supports of all the others. A single label has none."""

    columns = (
        *(f"episode.{name}" for name in ("mean_gap", "low_gap", "gap_std", "label_gap")),
        *(f"label.{name}" for name in ("nearest_gap", "mean_gap", "std")),
        *(f"query.{name}" for name in ("std", "agreement", "centred_cosine", "radius")),
    )

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        prototypes, count = statistics.prototypes, len(statistics.prototypes)
        if count < 2:
            return ()
        rows = even_sample(statistics.points, (statistics.groups < count).nonzero()[:, 0], _TRIED)
        points, labels = statistics.points[rows], statistics.groups[rows]
        is_rival = labels != torch.arange(count, device=labels.device)[:, None]
        cosines = prototypes @ points.T
        to_rivals, to_labels = (
            each.masked_fill(~is_rival, -1) for each in (cosines, prototypes @ prototypes[labels].T)
        )
        gaps, label_gaps = gap(to_rivals.amax(0)), gap(to_labels.amax(0))
        episode = [gaps.mean(), gaps.quantile(_LOW_QUANTILE), gaps.std(), label_gaps.mean()]
        nearest = to_rivals.topk(min(_NEAREST, max(1, int(is_rival.sum(1).min())))).values
        mean, std, profiles = _standardised(cosines, is_rival)
        standing = [*(x.expand(count) for x in episode), gap(nearest.mean(1)), gap(mean), std]
        return points, labels, points.mean(0), profiles, torch.stack(standing, 1)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        query, statistics = case.near.query, case.near.statistics
        if not kept:
            return query.new_zeros(len(query), len(self.columns))
        (points, labels, centre, profiles, standing), label = kept, case.best(case.near.labels)
        _, std, profile = _standardised(query @ points.T, labels != label[:, None])
        # A member is near to the same rivals as its label, and lies on its side of their centre.
        agreement, offset = (profile * profiles[label]).sum(1), query - centre
        side = statistics.prototypes[label] * statistics.tightness[label, None] - centre
        own = [std, agreement, functional.cosine_similarity(offset, side), offset.norm(dim=1)]
        return torch.cat([standing[label], torch.stack(own, 1)], 1)


def _standardised(cosines: Tensor, is_rival: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Over each row's rivals: the mean, the std, and the deviations scaled to length 1.

    cosines, is_rival, the last result: (rows, supports); the other results: (rows,)
    """
    shares = is_rival / is_rival.sum(1, keepdim=True).clamp_min(1)
    mean = (cosines * shares).sum(1)
    deviations = (cosines - mean[:, None]) * shares.sqrt()
    std = deviations.norm(dim=1)
    return mean, std, deviations / std.clamp_min(1e-3)[:, None]
