"""ABM (Malalur and Jaakkola, 2019): a label is as near as its supports align with the query."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.inputs import Queries, Supports, Tensors
from kenshot.scorers.method import Method, Opinion
from kenshot.scorers.neighbourhood import Neighbourhood, compare
from kenshot.scorers.statistics import SupportStatistics

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

Matcher = Callable[[Tensor], Tensor]
"""From cosines (..., points, places) to the cosine of each point's match (..., points)."""


def unit(patches: Tensor) -> Tensor:
    """Scaled to length 1. A patch of zeros stays so, and matches everything equally badly."""
    squares: Tensor = torch.linalg.vecdot(patches, patches)
    return patches * (squares[..., None] + 1e-12).rsqrt()


def evenly(patches: Tensor, count: int) -> Tensor:
    """A fixed sample that covers the grid evenly, so that an answer repeats.

    patches: (..., patches, embed_dim); result: (..., at most `count`, embed_dim)
    """
    if patches.shape[-2] <= count:
        return patches
    phases = torch.arange(patches.shape[-2], device=patches.device) * GOLDEN_RATIO % 1
    return patches.index_select(-2, phases.argsort(stable=True)[:count])


def salience(patches: Tensor) -> Tensor:
    """How unlike the picture's border each patch is, which tells the subject from its background.

    patches: (..., a square grid's patches, embed_dim), `unit`; result: (..., patches)
    """
    side = math.isqrt(patches.shape[-2])
    grid = torch.unflatten(patches, -2, (side, side))
    edges = grid[..., 0, :, :] + grid[..., -1, :, :] + grid[..., 0, :] + grid[..., -1, :]
    return -(patches @ edges.mean(dim=-2)[..., None])[..., 0] / 4


def greedy(cosines: Tensor) -> Tensor:
    """Each point takes its best place, even one that another point has."""
    return cosines.max(dim=-1).values


def hungarian(cosines: Tensor) -> Tensor:
    """The best matching in which no place is used twice. It needs as many places as points."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom chosen.

    pairs = cosines.detach().reshape(-1, *cosines.shape[-2:]).cpu().numpy()
    places = [torch.from_numpy(linear_sum_assignment(pair, maximize=True)[1]) for pair in pairs]
    chosen = torch.stack(places).to(cosines.device).reshape(*cosines.shape[:-1], 1)
    return cosines.gather(-1, chosen)[..., 0]


MATCHERS: dict[str, Matcher] = {"greedy": greedy, "hungarian": hungarian}


def alignment_cost(queries: Tensor, support: Tensor, match: Matcher = greedy) -> Tensor:
    """ζ(query, support) = mean over points i of min over places j of 1 − cos(i, j), in section 4.

    queries: (..., queries, points, embed_dim) and support: (..., places, embed_dim), both `unit`;
    result: (..., queries)
    """
    cosines = queries.flatten(-3, -2) @ support.mT
    return torch.mean(1 - match(torch.unflatten(cosines, -2, queries.shape[-3:-1])), dim=-1)


def nearest_rows(near: Neighbourhood, labels: int, supports: int) -> Tensor:
    """The nearest support of each of so many labels, and the nearest of all: some come twice.

    result: (queries, rows)
    """
    nearest = near.to_supports.topk(min(supports, near.to_supports.shape[1])).indices
    return torch.cat([near.supports[:, :labels], nearest], dim=1)


class Openmax(nn.Module):
    """P(k) ∝ exp(−s·ζₖ) and P(unknown) ∝ exp(−s·τ), in section 4. Both s and τ are learned."""

    def __init__(self, scale: float = 20.0, threshold: float = 0.2) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))
        self.threshold = nn.Parameter(torch.tensor(threshold))

    def forward(self, costs: Tensor) -> Tensor:
        """costs: (..., labels); result: logits (..., labels + 1), with unknown last"""
        threshold = self.threshold.expand(*costs.shape[:-1], 1)
        return -self.log_scale.exp() * torch.cat([costs, threshold], dim=-1)

    def pool(self, costs: Tensor, present: Tensor) -> Tensor:
        """A label's cost from its shots', by log-mean-exp. costs, present: (..., shots)"""
        scale = self.log_scale.exp()
        logits = (-scale * costs).masked_fill(~present, -math.inf)
        return (present.sum(dim=-1).log() - logits.logsumexp(dim=-1)) / scale


WORST_COST = 2.0


class Abm(Method):
    """Aligns the nearest support of each of `labels` labels, and the nearest `supports` of all.

    So a query's cost is bounded, whatever the episode's size. Its points are spread evenly, or
    are those of its subject if `salient`. With `blend`, the features' opinion is added to the
    alignment's. The distance is −log(1 − the probability that τ takes).
    """

    aligns = True

    def __init__(
        self,
        embed_dim: int,
        query_points: int = 78,
        support_points: int = 157,
        labels: int = 20,
        supports: int = 100,
        matcher: str = "greedy",
        salient: bool = False,
        blend: bool = False,
    ) -> None:
        super().__init__()
        self.query_points, self.support_points = query_points, support_points
        self.labels, self.supports = labels, supports
        self.match, self.salient = MATCHERS[matcher], salient
        self.openmax = Openmax(threshold=0.4 if salient else 0.2)
        self.log_blend = nn.Parameter(torch.tensor([0.3, 0.3]).log()) if blend else None

    def shortlist(self, near: Neighbourhood) -> list[int]:
        return sorted(set(nearest_rows(near, self.labels, self.supports).flatten().tolist()))

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion:
        logits = self._logits(queries, near)
        odds = logits[:, -1] - logits[:, :-1].logsumexp(dim=1)
        return Opinion(logits[:, :-1], functional.softplus(odds))

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """The cross-entropy of section 4.1, in which a stranger's class is τ's."""
        near = compare(SupportStatistics.of(supports), queries.features)
        is_true = torch.cat([near.candidates == truth[:, None], truth[:, None] < 0], dim=1)
        is_true[:, self.labels : -1] = False  # A label that was not aligned has no say.
        log_chances = self._logits(queries, near).log_softmax(dim=1)[is_true]
        return -log_chances.sum() / max(1, len(log_chances))

    def _logits(self, queries: Queries, near: Neighbourhood) -> Tensor:
        """result: (queries, the neighbourhood's labels and then τ)"""
        rows = nearest_rows(near, self.labels, self.supports).sort(dim=1).values
        costs = self._costs(queries, rows)
        is_first = rows != functional.pad(rows, (1, -1), value=-1)
        of_label = near.statistics.groups[rows][:, None] == near.candidates[..., None]
        present = of_label & is_first[:, None]
        # A label with no aligned support gets one stand-in, at the worst cost.
        costs = functional.pad(costs, (0, 1), value=WORST_COST)
        present = torch.cat([present, ~present.any(dim=2, keepdim=True)], dim=2)
        by_label = self.openmax.pool(costs[:, None], present)
        if self.log_blend is not None:
            opinions = torch.stack([1 - near.whitened_cosine, 1 - near.vote], dim=2)
            weights = self.log_blend.exp()
            by_label = (by_label + opinions @ weights) / (1 + weights.sum())
        logits: Tensor = self.openmax(by_label)
        return logits

    def _costs(self, queries: Queries, rows: Tensor) -> Tensor:
        """ζ from each query to each of its rows: (queries, rows)"""
        points = self._points(unit(queries.patches))
        costs = torch.zeros_like(rows, dtype=points.dtype)
        for row in set(rows.flatten().tolist()):
            places = unit(evenly(queries.support_patches[row], self.support_points))
            is_row = rows == row
            askers = is_row.any(dim=1)
            column = costs.new_zeros(len(rows))
            column[askers] = alignment_cost(points[askers], places, self.match)
            costs = torch.where(is_row, column[:, None], costs)
        return costs

    def _points(self, patches: Tensor) -> Tensor:
        if not self.salient:
            return evenly(patches, self.query_points)
        best = salience(patches).topk(min(self.query_points, patches.shape[1])).indices
        return patches.take_along_dim(best[..., None], dim=1)
