"""The evidence that every scorer has: how the query and the supports lie in one embedding."""

import torch
from torch import Tensor

from kenshot.scorers.inputs import Supports, Tensors
from kenshot.scorers.sources.source import Case, Source, among_others, gap, side_by_side, whose
from kenshot.scorers.statistics import SupportStatistics

_SPREAD = "mean_gap", "nearest_gap", "gap_std", "rarity", "view_gap"


class MethodsOpinion(Source):
    columns = "distance", "probability"

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        distance = case.opinion.distance.clamp_min(0).add(1e-2).log()
        return side_by_side(distance[:, None, None], case.opinion.logits.softmax(1)[..., None])


class Similarities(Source):
    """The query's cosines to a candidate's supports, and how far whitening has turned it."""

    columns = (*whose("nearest", "prototype", "whitened", "mean", "farthest"), "turn")
    alone = "own.nearest", "own.prototype", "own.mean", "own.farthest"

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        near, statistics = case.near, case.near.statistics
        to_mean = near.prototype_cosine * statistics.tightness.take(near.candidates)
        groups = statistics.groups.expand_as(near.to_supports)
        least = torch.ones_like(near.closeness).scatter_reduce_(1, groups, near.to_supports, "amin")
        cosines = [near.support_cosine, near.prototype_cosine, near.whitened_cosine, to_mean]
        own = torch.stack([*cosines, least.gather(1, near.candidates)], 2)
        turn = (near.query * near.whitened_query).sum(1)
        return gap(side_by_side(among_others(own), turn[:, None, None]))


class Neighbours(Source):
    """The supports' shares in the query, when it is put together from them."""

    columns = (*whose("vote", "share", "lead"), "unexplained")

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        near = case.near
        share = near.shares.gather(1, near.candidates)
        rest = (near.shares.square().sum(1, keepdim=True) - share.square()).relu()
        lead = (share * (rest / max(1, near.shares.shape[1] - 1) + 1e-4).rsqrt()).asinh()
        own = among_others(torch.stack([near.vote, share, lead], 2))
        return side_by_side(own, gap(near.explained)[:, None, None])


class Layout(Source):
    """A true member lies as far from the other candidates as its prototype does."""

    columns = "nearest", "surplus_rms", "least_surplus"

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        prototypes, cosines = case.near.whitened_prototypes, case.near.whitened_cosine
        if (count := cosines.shape[1]) == 1:
            return cosines.new_zeros(len(cosines), 1, len(self.columns))
        others = ~torch.eye(count, dtype=torch.bool, device=cosines.device)
        gaps, shape = gap(prototypes @ prototypes.mT), (-1, count, count - 1)
        apart = gaps[:, others].reshape(shape)
        surplus = (gap(cosines)[:, None] - gaps)[:, others].reshape(shape)
        return torch.stack([apart.amin(2), surplus.square().mean(2).sqrt(), surplus.amin(2)], 2)


class Episode(Source):
    """The candidate's shots and spread, and the episode's."""

    columns = (
        "is_label",
        *(f"{which}.{name}" for which in ("own", "episode") for name in _SPREAD),
        "label_share",
        "has_one_label",
    )
    alone = columns[: 1 + len(_SPREAD)]

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        rarity, count = statistics.shots.reciprocal(), len(statistics.shots)
        own = _spread(statistics.spreads, rarity, statistics.steadiness)
        episode = _spread(statistics.episode_spread, rarity.mean(), statistics.steadiness.mean())
        episode = torch.cat([episode, rarity.new_tensor([1 / count, count == 1])])
        return (torch.cat([statistics.is_label[:, None], own, episode.expand(count, -1)], 1),)


def _spread(spreads: Tensor, rarity: Tensor, steadiness: Tensor) -> Tensor:
    mean, nearest, std = spreads.unbind(-1)
    return torch.stack([gap(mean), gap(nearest), std, rarity, gap(steadiness, 1e-3)], -1)
