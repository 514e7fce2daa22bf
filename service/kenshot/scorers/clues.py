"""What the calibrator is told of a query: similarities and counts, never the features.

Features would tell it the subject, and it would learn a threshold for each subject it was shown.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.scorer import Prepared
from kenshot.scorers.survey import Neighbourhood

CLUE_COUNT = 41
"""8 of the query, 12 of its best label, and 7 each of the runner-up, the rest and the episode."""


class Judgement(NamedTuple):
    """A method's own opinion of each query."""

    logits: Tensor
    """(queries, labels), for the labels of the query's neighbourhood."""
    distance: Tensor
    """(queries,), from 0; the greater, the stranger."""


def standing_clues(surveyed: Prepared) -> Prepared:
    """Those that are the same for every query: (labels, 5) by label, and (7,) of the episode."""

    def described(spreads: Tensor, rarity: Tensor, steadiness: Tensor) -> list[Tensor]:
        mean, nearest, deviation = spreads.unbind(-1)
        return [_gap(mean), _gap(nearest), deviation, rarity, _gap(steadiness, 1e-3)]

    rarity, steadiness = surveyed["survey.shots"].reciprocal(), surveyed["survey.steadiness"]
    of_episode = described(surveyed["survey.episode_spread"], rarity.mean(), steadiness.mean())
    size = rarity.new_tensor([1 / len(rarity), len(rarity) == 1])
    return {
        "clues.labels": torch.stack(described(surveyed["survey.spreads"], rarity, steadiness), 1),
        "clues.episode": torch.cat([torch.stack(of_episode), size]),
    }


def gather_clues(prepared: Prepared, near: Neighbourhood, judgement: Judgement) -> Tensor:
    """result: (queries, CLUE_COUNT)"""
    probabilities, order = judgement.logits.softmax(1).sort(descending=True, stable=True)
    cosines = [
        near.support_cosine,
        near.prototype_cosine,
        near.whitened_cosine,
        near.prototype_cosine * prepared["survey.tightness"].take(near.labels),
        _to_best(functional.embedding(near.labels, prepared["survey.prototypes"]), order),
        _to_best(near.whitened_prototypes, order),
    ]
    by_label = torch.cat([_gap(torch.stack(cosines, 2)), near.vote[..., None]], 2)
    ranked = by_label.take_along_dim(order[..., None], 1)
    best, others = ranked[:, 0], ranked[:, 1:] if order.shape[1] > 1 else torch.zeros_like(ranked)
    # A true member of the best label lies as far from the other labels as its prototype does.
    from_best = others[..., 4]
    surplus = others[..., 1] - from_best
    counter_lead = (best[:, 0] - _gap(near.counter_cosine) + 0.5).clamp(0, 2)
    of_query = [
        judgement.distance.clamp_min(0).add(1e-2).log(),
        probabilities[:, 0],
        _gap(near.explained),
        near.counter_vote,
        counter_lead * (near.counter_cosine > -1),
        from_best.amin(1),
        surplus.square().mean(1).add(1e-4).sqrt(),
        surplus.amin(1),
    ]
    of_episode = prepared["clues.episode"].expand(len(best), -1)
    standing = prepared["clues.labels"].index_select(0, near.labels.gather(1, order[:, :1])[:, 0])
    groups = [torch.stack(of_query, 1), best, standing, others[:, 0], others.mean(1), of_episode]
    return torch.cat(groups, 1)


def _to_best(prototypes: Tensor, order: Tensor) -> Tensor:
    """prototypes: (queries, labels, embed_dim); order, result: (queries, labels)"""
    return (prototypes.take_along_dim(order[:, :1, None], 1) @ prototypes.mT)[:, 0]


def _gap(cosines: Tensor, least: float = 0.02) -> Tensor:
    """The logarithm of a distance, so that a ratio of two, which has no scale, is a difference."""
    return (1 + least - cosines).clamp_min(least).log()
