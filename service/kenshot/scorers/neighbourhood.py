"""Where a query falls among an episode's supports. Nothing here is learned."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.statistics import SupportStatistics, whiten, with_intercept

SHORTLIST = 20
"""The candidates that a query is compared with closely, so that more labels cost little more."""
NEIGHBOURS = 40
"""The supports that the discriminant is fitted to."""
SHARPNESS, RIDGE = 2.5, 0.05


@dataclass(frozen=True)
class Neighbourhood:
    """Each query's shortlist, the nearest first. Unless stated: (queries, candidates)"""

    statistics: SupportStatistics
    to_supports: Tensor
    """(queries, supports)"""
    closeness: Tensor
    """(queries, all the episode's candidates): what the shortlist is chosen by."""
    shares: Tensor
    """Likewise: the mean share of each one's supports, when the query is made up of them all."""
    nearest_supports: Tensor
    """Likewise: the row of each one's nearest support."""
    candidates: Tensor
    prototype_cosine: Tensor
    support_cosine: Tensor
    whitened_cosine: Tensor
    vote: Tensor
    """The discriminant's output: about 1 amid the candidate's supports, and 0 far from them."""
    query: Tensor
    """(queries, embed_dim), of length 1"""
    whitened_query: Tensor
    whitened_prototypes: Tensor
    """(queries, candidates, embed_dim), of length 1"""
    explained: Tensor
    """(queries,): the share of the query that the supports account for."""

    @property
    def supports(self) -> Tensor:
        return self.nearest_supports.gather(1, self.candidates)


def compare(
    statistics: SupportStatistics, features: Tensor, favour: Tensor | None = None
) -> Neighbourhood:
    """features: (queries, embed_dim); favour, added to the closeness: (queries, candidates)"""
    points, groups = statistics.points, statistics.groups
    prototypes, whitener = statistics.prototypes, statistics.whitener
    queries = functional.normalize(features.float(), dim=-1)
    to_supports, to_prototypes = queries @ points.T, queries @ prototypes.T
    to_nearest, nearest = _nearest_by_group(to_supports, groups, len(prototypes))
    shares = with_intercept(queries) @ statistics.duals.T
    closeness = to_prototypes.maximum(to_nearest) + shares + (0 if favour is None else favour)
    candidates = closeness.topk(min(SHORTLIST, len(prototypes))).indices
    neighbours = to_supports.topk(min(NEIGHBOURS, len(points))).indices

    whitened_query = whiten(whitener, queries)
    whitened_prototypes = _whitened_rows(whitener, prototypes, candidates)
    whitened_neighbours = _whitened_rows(whitener, points, neighbours)
    says, explained = _votes(whitened_neighbours, _cosines(whitened_neighbours, whitened_query))
    vote = torch.zeros_like(to_nearest).scatter_add_(1, groups[neighbours], says)
    return Neighbourhood(
        statistics=statistics,
        to_supports=to_supports,
        closeness=closeness,
        shares=shares,
        nearest_supports=nearest,
        candidates=candidates,
        prototype_cosine=to_prototypes.gather(1, candidates),
        support_cosine=to_nearest.gather(1, candidates),
        whitened_cosine=_cosines(whitened_prototypes, whitened_query),
        vote=vote.gather(1, candidates),
        query=queries,
        whitened_query=whitened_query,
        whitened_prototypes=whitened_prototypes,
        explained=explained,
    )


def _votes(neighbours: Tensor, cosines: Tensor) -> tuple[Tensor, Tensor]:
    """Each neighbour's say, (K + λI)⁻¹k, and the share of the query that they explain together.

    Unlike a prototype, this kernel ridge regression follows a label that has several looks, and
    gives a support that is there many times no more say than one.
    neighbours: (queries, neighbours, embed_dim), of length 1; cosines, to the query, and the first
    result: (queries, neighbours); the second: (queries,)
    """
    kernel = _kernel(neighbours @ neighbours.mT)
    kernel.diagonal(dim1=1, dim2=2).fill_(1 + RIDGE)
    affinities = _kernel(cosines)
    factor = torch.linalg.cholesky_ex(kernel).L
    says = torch.cholesky_solve(affinities[..., None], factor)[..., 0]
    return says, (says * affinities).sum(1)


def _kernel(cosines: Tensor) -> Tensor:
    return (SHARPNESS * (cosines - 1)).exp()


def _nearest_by_group(cosines: Tensor, groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """cosines: (queries, supports); results, the best cosine and its row: (queries, count)"""
    index = groups.expand_as(cosines)
    best = cosines.new_full((len(cosines), count), -1).scatter_reduce_(1, index, cosines, "amax")
    rows = torch.arange(len(groups), device=groups.device) * (cosines >= best.gather(1, index))
    return best, index.new_zeros(best.shape).scatter_reduce_(1, index, rows, "amax")


def _whitened_rows(whitener: Tensor, table: Tensor, rows: Tensor) -> Tensor:
    """Whitens each row once at most. rows: (queries, n); result: (queries, n, embed_dim)"""
    if len(table) <= rows.numel():
        return functional.embedding(rows, whiten(whitener, table))
    needed, positions = torch.unique(rows, return_inverse=True)
    return functional.embedding(positions, whiten(whitener, table.index_select(0, needed)))


def _cosines(rows: Tensor, queries: Tensor) -> Tensor:
    return (queries[:, None] @ rows.mT)[:, 0]
