"""An episode's geometry, and where a query falls in it. Nothing here is learned."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.discriminant import votes
from kenshot.scorers.scorer import COUNTER_EXAMPLE, Prepared, Supports
from kenshot.scorers.spread import Kinship, kinship, view_centres
from kenshot.scorers.whitening import fit_whitener, whiten

SHORTLIST = 20
"""The labels that a query is compared with closely, so that more labels cost little more."""
NEIGHBOURS = 40
"""The supports that the discriminant is fitted to."""

# What a label's spread is taken to be until its supports say otherwise, and how firmly.
_USUAL_COSINE, _USUAL_WEIGHT = 0.6, 0.3


@dataclass(frozen=True)
class Neighbourhood:
    """Each query's nearest labels, the nearest first. Unless stated: (queries, labels)"""

    labels: Tensor
    supports: Tensor
    """The row of the label's nearest support."""
    prototype_cosine: Tensor
    support_cosine: Tensor
    whitened_cosine: Tensor
    vote: Tensor
    """The discriminant's output: about 1 amid the label's supports, and 0 far from them."""
    query: Tensor
    """(queries, embed_dim), of length 1"""
    whitened_prototypes: Tensor
    """(queries, labels, embed_dim)"""
    whitened_query: Tensor
    """(queries, embed_dim)"""
    explained: Tensor
    """(queries,): the share of the query that the supports account for."""
    counter_cosine: Tensor
    """(queries,), to the nearest counter-example; −1 without any."""
    counter_vote: Tensor
    """(queries,)"""


def survey(supports: Supports) -> Prepared:
    """What `compare` and the calibrator's clues need of the supports."""
    points, steadiness = view_centres(supports.features.float())
    count = int(supports.labels.max()) + 1
    groups = supports.labels.masked_fill(supports.labels == COUNTER_EXAMPLE, count)
    rows = groups.argsort(stable=True)[: int((groups < count).sum())]
    members, labels = points.index_select(0, rows), groups[rows]
    kin = kinship(members, labels)
    shots = _sum_by_label(kin.weight, labels, count)
    means = _sum_by_label(members * (kin.weight / shots[labels])[:, None], labels, count)
    residuals = members.sub_(means.index_select(0, labels)).mul_(kin.weight.sqrt()[:, None])
    spreads, episode_spread = _spreads(kin, labels, count)
    label_steadiness = _sum_by_label(steadiness[rows] * kin.weight, labels, count) / shots
    return {
        "survey.points": points,
        "survey.groups": groups,
        "survey.prototypes": functional.normalize(means, dim=-1),
        "survey.whitener": fit_whitener(residuals),
        "survey.shots": shots,
        "survey.tightness": torch.linalg.vector_norm(means, dim=-1),
        "survey.steadiness": label_steadiness,
        "survey.spreads": spreads,
        "survey.episode_spread": episode_spread,
    }


def compare(prepared: Prepared, features: Tensor) -> Neighbourhood:
    """features: (queries, embed_dim)"""
    points, groups = prepared["survey.points"], prepared["survey.groups"]
    prototypes, whitener = prepared["survey.prototypes"], prepared["survey.whitener"]
    queries = functional.normalize(features.float(), dim=-1)
    to_supports, to_prototypes = queries @ points.T, queries @ prototypes.T
    to_nearest, nearest = _nearest_by_group(to_supports, groups, len(prototypes) + 1)
    labels = _closeness(to_prototypes, to_nearest).topk(min(SHORTLIST, len(prototypes))).indices
    neighbours = to_supports.topk(min(NEIGHBOURS, len(points))).indices

    whitened_query = whiten(whitener, queries)
    whitened_prototypes = _whitened_rows(whitener, prototypes, labels)
    whitened_neighbours = _whitened_rows(whitener, points, neighbours)
    says, explained = votes(whitened_neighbours, _cosines(whitened_neighbours, whitened_query))
    vote = torch.zeros_like(to_nearest).scatter_add_(1, groups[neighbours], says)
    return Neighbourhood(
        labels=labels,
        supports=nearest.gather(1, labels),
        prototype_cosine=to_prototypes.gather(1, labels),
        support_cosine=to_nearest.gather(1, labels),
        whitened_cosine=_cosines(whitened_prototypes, whitened_query),
        vote=vote.gather(1, labels),
        query=queries,
        whitened_prototypes=whitened_prototypes,
        whitened_query=whitened_query,
        explained=explained,
        counter_cosine=to_nearest[:, -1],
        counter_vote=vote[:, -1],
    )


def beyond(
    prepared: Prepared, features: Tensor, shortlist: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """The next `count` labels after each query's shortlist, and their nearest supports.

    features: (queries, embed_dim); shortlist: (queries, labels); results: (queries, count)
    """
    prototypes = prepared["survey.prototypes"]
    queries = functional.normalize(features.float(), dim=-1)
    to_nearest, nearest = _nearest_by_group(
        queries @ prepared["survey.points"].T, prepared["survey.groups"], len(prototypes) + 1
    )
    closeness = _closeness(queries @ prototypes.T, to_nearest).scatter(1, shortlist, -torch.inf)
    labels = closeness.topk(count).indices
    return labels, nearest.gather(1, labels)


def _spreads(kin: Kinship, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean cosine between supports, that to the nearest other, and the first's deviation.

    results: (labels, 3), by label; (3,), for the episode
    """
    weight = kin.weight * kin.has_kin.square()
    moments = [torch.ones_like(weight), kin.mean_cosine, kin.best_cosine, kin.mean_cosine.square()]
    sums = _sum_by_label(torch.stack(moments, dim=1) * weight[:, None], labels, count)
    # In the episode's figures, a label of many supports counts for little more than one of few.
    pooled = (sums / (1 + sums[:, :1] / 10)).sum(0, keepdim=True)
    usual = sums.new_tensor([1, _USUAL_COSINE, _USUAL_COSINE, _USUAL_COSINE**2])
    pooled = pooled + _USUAL_WEIGHT * usual
    sums = torch.cat([sums + _USUAL_WEIGHT * pooled / pooled[:, :1], pooled])
    mean, best, square = (sums[:, 1:] / sums[:, :1]).unbind(1)
    spreads = torch.stack([mean, best, ((square - mean.square()).clamp_min(0) + 1e-4).sqrt()], 1)
    return spreads[:-1], spreads[-1]


def _sum_by_label(values: Tensor, labels: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, labels, values)


def _nearest_by_group(cosines: Tensor, groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """cosines: (queries, supports); results, the best cosine and its row: (queries, count)"""
    index = groups.expand_as(cosines)
    best = cosines.new_full((len(cosines), count), -1).scatter_reduce_(1, index, cosines, "amax")
    rows = torch.arange(len(groups), device=groups.device) * (cosines >= best.gather(1, index))
    return best, index.new_zeros(best.shape).scatter_reduce_(1, index, rows, "amax")


def _closeness(to_prototypes: Tensor, to_nearest: Tensor) -> Tensor:
    return to_prototypes.maximum(to_nearest[:, :-1])


def _whitened_rows(whitener: Tensor, table: Tensor, rows: Tensor) -> Tensor:
    """Whitens each row once at most. rows: (queries, n); result: (queries, n, embed_dim)"""
    if len(table) <= rows.numel():
        return functional.embedding(rows, whiten(whitener, table))
    needed, positions = torch.unique(rows, return_inverse=True)
    return functional.embedding(positions, whiten(whitener, table.index_select(0, needed)))


def _cosines(rows: Tensor, queries: Tensor) -> Tensor:
    return (queries[:, None] @ rows.mT)[:, 0]
