"""The evidence that every scorer has: how the query and the supports lie in one embedding."""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.evidence.source import Case, Source, gap
from kenshot.scorers.method import Supports, Tensors
from kenshot.scorers.statistics import SupportStatistics

_SPREAD = "mean_gap", "nearest_gap", "gap_std", "rarity", "view_gap"
_LIKENESS = "support", "prototype", "whitened", "mean", "to_best", "whitened_to_best", "vote"


class Opinion(Source):
    """The method's own."""

    columns = "distance", "probability"

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        distance = case.distance.clamp_min(0).add(1e-2).log()
        return torch.stack([distance, case.probabilities[:, 0]], 1)


class Neighbours(Source):
    """How well the nearest supports account for the query, and if they are counter-examples."""

    columns = "unexplained", "counter_vote", "counter_lead"

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        near, to_best = case.near, case.best(case.near.support_cosine)
        lead = (gap(to_best) - gap(near.counter_cosine) + 0.5).clamp(0, 2)
        return torch.stack(
            [gap(near.explained), near.counter_vote, lead * (near.counter_cosine > -1)], 1
        )


class Similarities(Source):
    """The query beside its best label, the runner-up and the others, and they beside each other."""

    columns = (
        "nearest_rival",
        "surplus_rms",
        "least_surplus",
        *(f"best.{name}" for name in (*_LIKENESS, *_SPREAD)),
        *(f"{which}.{name}" for which in ("runner_up", "others") for name in _LIKENESS),
    )

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        return (_spread(statistics.spreads, statistics.shots.reciprocal(), statistics.steadiness),)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        (spreads,), near, order, statistics = kept, case.near, case.order, case.near.statistics
        cosines = [
            near.support_cosine,
            near.prototype_cosine,
            near.whitened_cosine,
            near.prototype_cosine * statistics.tightness.take(near.labels),
            _to_best(functional.embedding(near.labels, statistics.prototypes), order),
            _to_best(near.whitened_prototypes, order),
        ]
        likeness = torch.cat([gap(torch.stack(cosines, 2)), near.vote[..., None]], 2)
        ranked = likeness.take_along_dim(order[..., None], 1)
        others = ranked[:, 1:] if order.shape[1] > 1 else torch.zeros_like(ranked)
        # A true member of the best label lies as far from the other labels as its prototype does.
        from_best = others[..., _LIKENESS.index("to_best")]
        surplus = others[..., _LIKENESS.index("prototype")] - from_best
        shape = [from_best.amin(1), surplus.square().mean(1).add(1e-4).sqrt(), surplus.amin(1)]
        spread = spreads[case.best(near.labels)]
        return torch.cat(
            [torch.stack(shape, 1), ranked[:, 0], spread, others[:, 0], others.mean(1)], 1
        )


class Episode(Source):
    """What is the same for every query: the episode's size and spread."""

    columns = (*_SPREAD, "label_share", "has_one_label")

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        rarity, count = statistics.shots.reciprocal(), len(statistics.shots)
        spread = _spread(statistics.episode_spread, rarity.mean(), statistics.steadiness.mean())
        return (torch.cat([spread, rarity.new_tensor([1 / count, count == 1])]),)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        return kept[0].expand(len(case.order), -1)


def _spread(spreads: Tensor, rarity: Tensor, steadiness: Tensor) -> Tensor:
    mean, nearest, std = spreads.unbind(-1)
    return torch.stack([gap(mean), gap(nearest), std, rarity, gap(steadiness, 1e-3)], -1)


def _to_best(prototypes: Tensor, order: Tensor) -> Tensor:
    """prototypes: (queries, labels, embed_dim); order, result: (queries, labels)"""
    return (prototypes.take_along_dim(order[:, :1, None], 1) @ prototypes.mT)[:, 0]
