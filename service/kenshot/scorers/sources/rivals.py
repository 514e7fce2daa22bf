"""How near strangers come in this subject, as the labels' supports show to one another."""

import torch

from kenshot.scorers.inputs import Supports, Tensors
from kenshot.scorers.sources.source import Source, gap
from kenshot.scorers.statistics import SupportStatistics, is_large

_TRIED, _NEAREST = 400, 3


class Rivals(Source):
    """A candidate's rivals are the supports of all the others. A single one has none."""

    columns = (
        *(f"episode.{name}" for name in ("mean_gap", "gap_std", "label_gap")),
        *(f"own.{name}" for name in ("nearest_gap", "mean_gap", "std")),
    )

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        points, prototypes = statistics.points, statistics.prototypes
        if (count := len(prototypes)) == 1:
            return (points.new_zeros(1, len(self.columns)),)
        # The same ones, whatever the supports' order; fewer if they would hold up the queries.
        tried = _TRIED // 4 if is_large(points) else _TRIED
        rows = points.sum(1).argsort()[:: len(points) // tried + 1]
        groups, cosines = statistics.groups[rows], prototypes @ points[rows].T
        is_rival = groups != torch.arange(count, device=groups.device)[:, None]
        to_rivals = cosines.where(is_rival, -1)
        gaps = gap(to_rivals.amax(0))
        label_gaps = gap((prototypes @ prototypes[groups].T).where(is_rival, -1).amax(0))
        nearest = to_rivals.topk(min(_NEAREST, max(1, int(is_rival.sum(1).min())))).values
        shares = is_rival / is_rival.sum(1, keepdim=True).clamp_min(1)
        mean = (cosines * shares).sum(1)
        std = ((cosines - mean[:, None]).square() * shares).sum(1).sqrt()
        episode = (each.expand(count) for each in (gaps.mean(), gaps.std(), label_gaps.mean()))
        return (torch.stack([*episode, gap(nearest.mean(1)), gap(mean), std], 1),)
