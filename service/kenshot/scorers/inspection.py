"""For pictures that should look alike, of a part or from a camera: how does a query differ?

It is compared in place with each candidate's nearest supports. A small network turns the
differences into a heat map, and the stage's network weighs that map, the labels' marks and the
whole picture. Where nothing aligns, what counts is each patch's nearest match anywhere, as in
PatchCore (Roth et al., 2022) and AnomalyDINO (Damm et al., 2025).
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.images.patch_pixels import CLOSE_SIZE
from kenshot.scorers.alignment import Grid
from kenshot.scorers.decision import Network
from kenshot.scorers.heat import PATCH_COLUMNS, worst
from kenshot.scorers.inputs import Asking, PatchRequest, Queries, Supports, Tensors
from kenshot.scorers.marks import MARK_COLUMNS, Marks, of_rivals
from kenshot.scorers.method import Heat, Method, Opinion
from kenshot.scorers.neighbourhood import Neighbourhood
from kenshot.scorers.statistics import SupportStatistics
from kenshot.scorers.surveys import SHARES, SIGNS, Meeting, Scale, Survey

STUDIED, LEFT_OUT = 30, 18
"""The most supports that marks are taken from, and the most of those that set the scale."""

_LEAST_MET = 3  # Of each candidate's supports.
_SPOT = SHARES[1]
_HEAT = f"own.heat_{_SPOT}"
_RIVALLED = _HEAT, "new.median", "light", "hue", "whole"
_RIVALRY = (
    *(f"{name}.lead" for name in _RIVALLED),
    *(f"{x}.{y}" for x in ("matched", "cooled") for y in ("least", "most", "by_rival")),
    *("spot.gain", "spot.lead"),
)
# Two supports are duplicates if they are this much nearer than supports usually are.
_DUPLICATE_SHARE = 0.4


class Inspection(Method):
    """Meets the first `labels` candidates, in about `supports` of their supports.

    So its memory and a query's cost are bounded, whatever the episode's size.
    """

    ranks = False
    is_trainable = False
    aligns = True
    patch_size = CLOSE_SIZE
    columns = (
        *SIGNS,
        *(f"{name}.{figure}" for figure in ("excess", "spread") for name in SIGNS),
        *_RIVALRY,
        *MARK_COLUMNS,
        *("ground.heat", "ground.excess", "is_ground", "has_no_scale", "rarity", "is_label"),
        "is_alone",
    )

    def __init__(self, embed_dim: int, supports: int = 12, labels: int = 9) -> None:
        super().__init__()
        # The counter-examples may come first, and a label has to be among them.
        self.supports, self.labels = supports, max(2, labels)
        self.heat = Network(PATCH_COLUMNS)

    def summarise(self, supports: Supports, statistics: SupportStatistics) -> Asking[Tensors]:
        rows = _studied(statistics, self.supports)
        patches = yield PatchRequest(rows.tolist(), CLOSE_SIZE)
        grids, groups = list(map(Grid.of, patches)), statistics.groups[rows]
        left_out = list(self._left_out(grids, statistics.points[rows], groups, statistics.is_label))
        scale = Scale.of(left_out, statistics.groups.bincount(), self.heat)
        return *scale, *Marks.of(grids, groups, statistics.is_label)

    def shortlist(self, near: Neighbourhood) -> list[int]:
        pairs = zip(near.to_supports, near.candidates, strict=True)
        return sorted({row for x, y in pairs for row in self._rows(x, near.statistics.groups, y)})

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion:
        scale, marks = Scale.within(summary), Marks(*summary[len(Scale._fields) :])
        told, hot = [], SIGNS.index(_HEAT)
        for picture, candidates, surveys in self.surveys(queries, near):
            pairs = zip(surveys, scale.levels[candidates], strict=True)
            heat = self.heat(torch.stack([survey.columns(usual) for survey, usual in pairs]))
            signs = torch.stack([x.signs(y) for x, y in zip(surveys, heat, strict=True)])
            usual, spread = scale.signs[candidates].unbind(1)
            is_label, excess = near.statistics.is_label[candidates], signs - usual
            grounds = marks.grounds(candidates, is_label)
            facts = [
                signs[grounds, hot],
                excess[grounds, hot],
                candidates[grounds] == candidates,
                usual[:, 0].isnan(),
                scale.rarity[candidates],
                is_label,
                torch.full_like(is_label, len(candidates) == 1),
            ]
            relative = (
                _rivalry(surveys, signs, heat[:, 0], grounds),
                marks.measure(picture, candidates),
            )
            columns = torch.cat([signs, excess, spread, *relative, torch.stack(facts, 1)], 1)
            overlap = torch.stack([each.overlap for each in surveys]).max()
            told.append((columns.nan_to_num(), heat[:, 0], grounds, overlap))
        columns, *heats = map(torch.stack, zip(*told, strict=True))
        hottest = heats[0].amax(2)
        return Opinion(-hottest, functional.softplus(hottest.amin(1)), columns, Heat(*heats))

    def surveys(
        self, queries: Queries, near: Neighbourhood
    ) -> Iterator[tuple[Grid, Tensor, list[Survey]]]:
        """Each query, the candidates that it meets, and what it is found to be against each."""
        grids = {row: Grid.of(patches) for row, patches in queries.support_patches.items()}
        groups, is_label = near.statistics.groups, near.statistics.is_label
        for patches, cosines, candidates in zip(
            queries.patches, near.to_supports, near.candidates[:, : self.labels], strict=True
        ):
            picture, rows = Grid.of(patches), self._rows(cosines, groups, candidates)
            met = Meeting.of(picture, [grids[row] for row in rows], cosines[rows], groups[rows])
            yield picture, candidates, met.surveys(candidates.tolist(), is_label)

    def _rows(self, cosines: Tensor, groups: Tensor, candidates: Tensor) -> list[int]:
        """Each candidate's nearest, and the nearest of all. cosines, groups: (supports,)"""
        candidates = candidates[: self.labels]
        count = max(_LEAST_MET, self.supports // len(candidates))
        own = cosines.where(groups == candidates[:, None], -torch.inf)
        best, rows = own.topk(min(count, len(cosines)))
        nearest = cosines.topk(min(self.supports // 2, len(cosines))).indices
        return sorted({*rows[best.isfinite()].tolist(), *nearest.tolist()})

    def _left_out(
        self, grids: Sequence[Grid], points: Tensor, groups: Tensor, is_label: Tensor
    ) -> Iterator[tuple[int, Survey]]:
        """Some of the studied supports against the others, each with its label."""
        has_kin = ((groups[:, None] == groups).sum(1) > 1) & is_label[groups]
        meetings = []
        for row in has_kin.nonzero()[:LEFT_OUT, 0].tolist():
            cosines = points @ points[row]
            by_nearness = groups[cosines.argsort(descending=True, stable=True)].tolist()
            candidates = groups.new_tensor(list(dict.fromkeys([int(groups[row]), *by_nearness])))
            cosines[row] = -torch.inf
            rows = [each for each in self._rows(cosines, groups, candidates) if each != row]
            met = Meeting.of(grids[row], [grids[n] for n in rows], cosines[rows], groups[rows])
            meetings.append((int(groups[row]), met))
        if not meetings:
            return
        # A support that is tried against its duplicate would make all else look strange.
        least = _DUPLICATE_SHARE * torch.cat([met.mean_gaps for _, met in meetings]).median()
        for label, met in meetings:
            if (met := met.among(met.mean_gaps >= least)).groups.eq(label).any():
                yield label, met.surveys([label], is_label)[0]


def _rivalry(surveys: Sequence[Survey], signs: Tensor, heat: Tensor, grounds: Tensor) -> Tensor:
    """How much better than its rivals each candidate accounts for the picture.

    heat: (candidates, patches); result: (candidates, _RIVALRY)
    """
    if len(surveys) == 1:
        return signs.new_zeros(1, len(_RIVALRY))
    novelty, chances = torch.stack([each.novelty for each in surveys]), heat.sigmoid()
    rivalled = signs[:, list(map(SIGNS.index, _RIVALLED))].T
    columns = [of_rivals(each - each[:, None]).amin(1) for each in rivalled]
    # These are (candidates, rivals, patches): what is strange to the rival, and not to it.
    for gains in chances * (novelty - novelty[:, None]), chances - chances[:, None]:
        own, rivals = of_rivals(best := worst(gains, _SPOT)), of_rivals(best.T)
        columns += [own.amin(1), own.amax(1), rivals.amax(1)]
    # Where it differs most from each one's ground, such as at a defect that has to be named.
    spots = heat[grounds].topk(math.ceil(_SPOT * heat.shape[1])).indices
    there = novelty[:, spots].mean(2).T
    gains = there - there.diagonal()[:, None]
    columns += [gains.gather(1, grounds[:, None])[:, 0], of_rivals(gains).amin(1)]
    return torch.stack(columns, 1)


def _studied(statistics: SupportStatistics, most: int) -> Tensor:
    """An even sample of up to `most` of the rows of each candidate, from each in turn."""
    # In an order of their own, so that the order of upload changes nothing.
    order, counts = statistics.points[:, 0].argsort(stable=True), statistics.groups.bincount()
    share = min(most, max(2, STUDIED // len(counts)))
    samples = []
    for candidate in counts.argsort(descending=True, stable=True)[: STUDIED // share].tolist():
        rows = order[statistics.groups[order] == candidate].tolist()
        count = min(share, len(rows))
        samples.append([rows[n * len(rows) // count] for n in range(count)])
    return order.new_tensor([x[turn] for turn in range(share) for x in samples if turn < len(x)])
