"""What the calibrator is told of a query: similarities and counts, never the features.

Features would tell it the subject, and it would learn a threshold for each subject it was shown.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.scorer import Prepared
from kenshot.scorers.survey import Neighbourhood

CLUE_COUNT = 52


class Judgement(NamedTuple):
    """A method's own opinion of each query."""

    logits: Tensor
    """(queries, labels), for the labels of the query's neighbourhood."""
    distance: Tensor
    """(queries,), from 0; the greater, the stranger."""


def gather_clues(prepared: Prepared, near: Neighbourhood, judgement: Judgement) -> Tensor:
    """result: (queries, CLUE_COUNT)"""
    count = near.labels.shape[1]
    probabilities, order = judgement.logits.softmax(1).sort(descending=True, stable=True)
    by_label = _label_clues(prepared, near, order[:, :1])
    ranked = by_label.gather(1, order[..., None].expand_as(by_label))
    best, others = ranked[:, 0], ranked[:, 1:]
    if count == 1:
        others = torch.zeros_like(ranked)
    rival_gap = best[:, 0] - _gap(near.counter_cosine)
    of_query = [
        judgement.distance.clamp_min(0).add(1e-2).log(),
        probabilities[:, 0],
        _gap(near.explained),
        near.counter_vote,
        rival_gap.add(0.5).clamp(0, 2) * (near.counter_cosine > -1),
        others[..., 4].amin(1),
        (others[..., 1] - others[..., 4]).square().mean(1).add(1e-4).sqrt(),
        (others[..., 1] - others[..., 4]).amin(1),
    ]
    mean, nearest, deviation = prepared["survey.episode_spread"].unbind()
    shots = prepared["survey.shots"]
    of_episode = [
        _gap(mean),
        _gap(nearest),
        deviation,
        shots.reciprocal().mean(),
        shots.new_tensor(1 / len(shots)),
        shots.new_tensor(float(count == 1)),
        _gap(prepared["survey.steadiness"].mean(), 1e-3),
        _gap(prepared["survey.tightness"].mean()),
    ]
    return torch.cat(
        [
            torch.stack(of_query, dim=1),
            best,
            others[:, 0],
            others.mean(1),
            torch.stack(of_episode).expand(len(best), -1),
        ],
        dim=1,
    )


def _label_clues(prepared: Prepared, near: Neighbourhood, best: Tensor) -> Tensor:
    """best: (queries, 1), a place in the neighbourhood; result: (queries, labels, 12)"""
    prototypes = functional.embedding(near.labels, prepared["survey.prototypes"])
    place = best[..., None].expand(-1, -1, prototypes.shape[2])
    whitened = near.whitened_prototypes
    mean, nearest, deviation = prepared["survey.spreads"][near.labels].unbind(2)
    cosines = [
        near.support_cosine,
        near.prototype_cosine,
        near.whitened_cosine,
        near.prototype_cosine * prepared["survey.tightness"][near.labels],
        (prototypes.gather(1, place) @ prototypes.mT)[:, 0],
        (whitened.gather(1, place) @ whitened.mT)[:, 0],
        mean,
        nearest,
    ]
    rest = [
        near.vote,
        deviation,
        prepared["survey.shots"][near.labels].reciprocal(),
        _gap(prepared["survey.steadiness"][near.labels], 1e-3),
    ]
    return torch.cat([_gap(torch.stack(cosines, dim=2)), torch.stack(rest, dim=2)], dim=2)


def _gap(cosines: Tensor, least: float = 0.02) -> Tensor:
    """The logarithm of a distance, so that a ratio of two, which has no scale, is a difference."""
    return (1 + least - cosines).clamp_min(least).log()
