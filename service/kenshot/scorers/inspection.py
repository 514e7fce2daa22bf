"""For parts that should all look alike: a picture is strange if any small region of it is.

Each patch takes its distance to the nearest patch of the nearest supports, as in PatchCore (Roth et
al., 2022) and AnomalyDINO (Damm et al., 2025). The scale is what the supports get when each is left
out, so there is nothing to fit. The constants were chosen on drawn defects: see docs/inspection.md.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.abm import unit
from kenshot.scorers.inputs import Asking, PatchRequest, Queries, Supports, Tensors
from kenshot.scorers.method import Method, Opinion
from kenshot.scorers.neighbourhood import Neighbourhood, compare
from kenshot.scorers.statistics import SupportStatistics

PATCH_SIZE = 336
"""The side of the square whose patches are compared."""
WORST_SHARE, BULK_SHARE = 0.01, 0.5
LEFT_OUT = 12
"""The most supports that the scale is taken from."""
COUNTER_EXAMPLES = 2
_BULK_POWER = 0.25
_LEAST_DISTANCE = 0.02
# Two supports are duplicates if they are this much nearer than supports usually are.
_DUPLICATE_SHARE = 0.4
# Until the supports say otherwise: the contrast and bulk of a good part beside one support, the
# powers of the count of supports by which they fall, and the spread of the contrast's logarithm.
_USUAL, _USUAL_FALL, _USUAL_SPREAD = (0.48, 0.18), (0.16, 0.2), 0.13
_USUAL_WEIGHT, _SPREAD_WEIGHT = 1.0, 4.0
# The odds are even at a number of spreads that grows with the supports, and rise with each spread.
_MARGIN, _MARGIN_GROWTH, _SLOPE = 0.3, 0.45, 1.1
_UNRELATED_BULK = 0.75
_PATCH_SAY, _VOTE_SAY = 8.0, 4.0
_COUNTERED_SHARE = 0.99  # Of the chance of a defect, if a counter-example is the nearest support.


def distances(points: Tensor, supports: Sequence[Tensor]) -> Tensor:
    """From each point to each support's nearest patch, all `unit`. result: (supports, points)"""
    nearest = torch.stack([(points @ places.T).amax(1) for places in supports])
    return (1 - nearest).clamp_min(_LEAST_DISTANCE)


def worst(values: Tensor, share: float) -> Tensor:
    """The mean of the greatest share. values: (..., points); result: (...)"""
    return values.topk(math.ceil(share * values.shape[-1])).values.mean(-1)


def measures(gaps: Tensor, power: float = _BULK_POWER) -> Tensor:
    """The logarithms of the contrast, which a small defect raises, and of the distances' bulk.

    Other light or another angle raises them all, so the worst are set against a `power` of it.
    gaps: (..., points); result: (..., 2)
    """
    gaps = gaps.clamp_min(_LEAST_DISTANCE)
    bulk = worst(gaps, BULK_SHARE).log()
    return torch.stack([worst(gaps, WORST_SHARE).log() - power * bulk, bulk], -1)


def bulk_limit(usual: Tensor) -> Tensor:
    """Halfway to an unrelated picture's. Both are logarithms."""
    return (usual + math.log(_UNRELATED_BULK)) / 2


class Inspection(Method):
    """Meets the nearest support of each of `labels` labels, and the nearest `supports` of all.

    So its memory and a query's cost are bounded, whatever the episode's size.
    """

    aligns = True
    patch_size = PATCH_SIZE
    has_weights = False

    def __init__(self, embed_dim: int, supports: int = 12, labels: int = 3) -> None:
        super().__init__()
        self.supports, self.labels = supports, labels

    def summarise(self, supports: Supports, statistics: SupportStatistics) -> Asking[Tensors]:
        """By label, the `measures` at which the odds are even; and the contrast's spread."""
        labels, found = yield from self._left_out(supports, statistics)
        count = math.log(min(self.supports, int((supports.labels >= 0).sum())))
        usual = found.new_tensor(_USUAL).log() - found.new_tensor(_USUAL_FALL) * count
        pooled = _shrunk_median(found, usual)
        centres = pooled.repeat(len(statistics.prototypes), 1)
        if statistics.is_label.sum() > 1:
            for label in set(labels.tolist()):
                centres[label] = _shrunk_median(found[labels == label], pooled)
        deviations = (found - centres[labels])[:, 0].abs() * math.sqrt(math.pi / 2)
        spread = (deviations.sum() + _SPREAD_WEIGHT * _USUAL_SPREAD) / (len(found) + _SPREAD_WEIGHT)
        contrast = centres[:, 0] + spread * (_MARGIN + _MARGIN_GROWTH * count)
        return torch.stack([contrast, bulk_limit(centres[:, 1])], 1), spread

    def shortlist(self, near: Neighbourhood) -> list[int]:
        return sorted(set(self._rows(near).flatten().tolist()))

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion:
        (limits, spread), statistics = summary, near.statistics
        places = {row: unit(each) for row, each in queries.support_patches.items()}
        is_label, rankings, odds = statistics.is_label[near.candidates], [], []
        for number, rows in enumerate(self._rows(near).tolist()):
            rows, candidates = sorted(set(rows)), near.candidates[number]
            gaps = distances(unit(queries.patches[number]), [places[row] for row in rows])
            groups = statistics.groups[rows]
            by_label = gaps.where(groups[:, None] == candidates[:, None, None], 2.0).amin(1)
            logits = _VOTE_SAY * near.vote[number] - _PATCH_SAY * worst(by_label, WORST_SHARE).log()
            rankings.append(logits.masked_fill(~is_label[number], -torch.inf).log_softmax(0))
            is_sound, limit = statistics.is_label[groups], limits[candidates[rankings[-1].argmax()]]
            odds.append(_odds(gaps[is_sound].amin(0), gaps[~is_sound], limit, spread))
        by_patch = torch.stack(odds)
        defect = by_patch.amax(1, keepdim=True)
        # A counter-example makes no defect familiar, so it takes its chance from the stranger's.
        is_countered = ~is_label.gather(1, near.support_cosine.argmax(1, keepdim=True))
        share = _COUNTERED_SHARE * is_countered
        logits = torch.where(is_label, torch.stack(rankings) - defect, share.log())
        return Opinion(
            logits - (-share).log1p(), functional.softplus(defect[:, 0]), by_patch.sigmoid()
        )

    def _rows(
        self, near: Neighbourhood, more: int = 0, countered: int = COUNTER_EXAMPLES
    ) -> Tensor:
        """Some come twice. result: (queries, rows)"""
        is_sound, rows = near.statistics.is_label[near.statistics.groups], []
        for is_own, count in (is_sound, self.supports + more), (~is_sound, countered):
            cosines = near.to_supports.masked_fill(~is_own, -torch.inf)
            rows.append(cosines.topk(min(count, int(is_own.sum()))).indices)
        firsts = near.supports[:, : self.labels]
        return torch.cat([firsts.where(is_sound[firsts], rows[0][:, :1]), *rows], 1)

    def _left_out(self, supports: Supports, statistics: SupportStatistics) -> Asking[Tensors]:
        """Some supports' labels, and `measures` against their neighbours: (some,), (some, 2)"""
        # In an order of their own, so that the order of upload changes nothing.
        order = statistics.points[:, 0].argsort(stable=True)
        order = order[supports.labels[order].argsort(stable=True)]
        order = order[supports.labels[order] >= 0]
        count = min(LEFT_OUT, len(order)) if len(order) > 1 else 0
        rows = order[torch.arange(count, device=order.device) * len(order) // max(1, count)]
        if not count:
            return rows, statistics.points.new_empty(0, 2)
        neighbours = self._rows(compare(statistics, statistics.points[rows]), more=1, countered=0)
        gaps = []
        for row, others in zip(rows.tolist(), neighbours.tolist(), strict=True):
            patches = yield PatchRequest([row, *sorted(set(others) - {row})], PATCH_SIZE)
            points, *places = map(unit, patches)
            gaps.append(distances(points, places))
        bulks = [worst(each, BULK_SHARE) for each in gaps]
        least = _DUPLICATE_SHARE * torch.cat(bulks).median()
        # A support that is tried against its duplicate would make every other picture look strange.
        found = [
            each[bulk >= least.minimum(bulk.max())].amin(0)
            for each, bulk in zip(gaps, bulks, strict=True)
        ]
        return supports.labels[rows], measures(torch.stack(found))


def _odds(gaps: Tensor, counter_gaps: Tensor, limits: Tensor, spread: Tensor) -> Tensor:
    """The log-odds of a defect at each point. The worst point's are the picture's.

    gaps, result: (points,); counter_gaps: (counter-examples, points); limits: (2,)
    """
    excess = (measures(gaps) - limits).max()
    if len(counter_gaps):
        # It counts against a picture if its worst points are over twice as near a counter-example.
        ratios = (gaps / (2 * counter_gaps.amin(0))).log()
        points = gaps.topk(math.ceil(WORST_SHARE * len(gaps))).indices
        excess = excess + ratios[points].mean().clamp_min(0)
    return _SLOPE * (excess + (gaps / gaps.max()).log()) / spread


def _shrunk_median(values: Tensor, prior: Tensor) -> Tensor:
    """values: (some or none, 2); prior, result: (2,)"""
    median = values.quantile(0.5, dim=0) if len(values) else prior
    return prior.lerp(median, len(values) / (len(values) + _USUAL_WEIGHT))
