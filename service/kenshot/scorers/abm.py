"""ABM as a scorer: a label is as near as its supports align with the query."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.alignment import MATCHERS, Openmax, alignment_cost, salience, spread, unit
from kenshot.scorers.calibrated import CalibratedScorer
from kenshot.scorers.clues import Judgement
from kenshot.scorers.scorer import Prepared, Queries, Supports
from kenshot.scorers.survey import Neighbourhood, compare

WORST_COST = 2.0


class Abm(CalibratedScorer):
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

    def shortlist(self, prepared: Prepared, features: Tensor) -> list[int]:
        queries = features[None]
        return sorted(set(self._rows(prepared, queries, compare(prepared, queries))[0].tolist()))

    def judge(self, prepared: Prepared, queries: Queries, near: Neighbourhood) -> Judgement:
        logits = self._logits(prepared, queries, near)
        odds = logits[:, -1] - logits[:, :-1].logsumexp(dim=1)
        return Judgement(logits[:, :-1], functional.softplus(odds))

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """The cross-entropy of section 4.1, in which a stranger's class is τ's."""
        prepared = self.prepare(supports)
        near = compare(prepared, queries.features)
        is_true = torch.cat([near.labels == truth[:, None], truth[:, None] < 0], dim=1)
        is_true[:, self.labels : -1] = False  # A label that was not aligned has no say.
        log_chances = self._logits(prepared, queries, near).log_softmax(dim=1)[is_true]
        return -log_chances.sum() / max(1, len(log_chances))

    def _logits(self, prepared: Prepared, queries: Queries, near: Neighbourhood) -> Tensor:
        """result: (queries, the neighbourhood's labels and then τ)"""
        rows = self._rows(prepared, queries.features, near).sort(dim=1).values
        costs = self._costs(queries, rows)
        is_first = rows != functional.pad(rows, (1, -1), value=-1)
        of_label = prepared["survey.groups"][rows][:, None] == near.labels[..., None]
        present = of_label & (is_first & costs.isfinite())[:, None]
        # A label with no aligned support gets one stand-in, at the worst cost.
        costs = functional.pad(costs.nan_to_num(), (0, 1), value=WORST_COST)
        present = torch.cat([present, ~present.any(dim=2, keepdim=True)], dim=2)
        by_label = self.openmax.pool(costs[:, None], present)
        if self.log_blend is not None:
            opinions = torch.stack([1 - near.whitened_cosine, 1 - near.vote], dim=2)
            weights = self.log_blend.exp()
            by_label = (by_label + opinions @ weights) / (1 + weights.sum())
        logits: Tensor = self.openmax(by_label)
        return logits

    def _rows(self, prepared: Prepared, features: Tensor, near: Neighbourhood) -> Tensor:
        """The supports to align, some of them twice. result: (queries, rows)"""
        groups, nearest = prepared["survey.groups"], near.supports[:, : self.labels]
        is_counter_example = groups == len(prepared["survey.prototypes"])
        cosines = (features @ prepared["survey.points"].T).masked_fill(
            is_counter_example, -torch.inf
        )
        count = min(self.supports, int((~is_counter_example).sum()))
        return torch.cat([nearest, cosines.topk(count).indices], dim=1)

    def _costs(self, queries: Queries, rows: Tensor) -> Tensor:
        """ζ from each query to each of its rows: (queries, rows).

        It is NaN where a tie fell otherwise in `shortlist`, so that the patches are not here.
        """
        points = self._points(unit(queries.patches))
        costs = torch.full_like(rows, torch.nan, dtype=points.dtype)
        for row in queries.support_patches.keys() & rows.flatten().tolist():
            places = unit(spread(queries.support_patches[row], self.support_points))
            is_row = rows == row
            askers = is_row.any(dim=1)
            column = costs.new_zeros(len(rows))
            column[askers] = alignment_cost(points[askers], places, self.match)
            costs = torch.where(is_row, column[:, None], costs)
        return costs

    def _points(self, patches: Tensor) -> Tensor:
        if not self.salient:
            return spread(patches, self.query_points)
        best = salience(patches).topk(min(self.query_points, patches.shape[1])).indices
        return patches.take_along_dim(best[..., None], dim=1)
