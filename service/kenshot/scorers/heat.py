"""What a network is told of each patch, to say whether the picture differs there from supports.

A difference counts by how it stands among the rest of the picture, beside what the supports get
when each is left out, and beside how the supports differ among themselves in that place.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.alignment import DIFFERENCES, TRAITS, Comparison, Grid

MEASURES = (*DIFFERENCES, *TRAITS)
PATCH_COLUMNS = 4 * len(MEASURES) + 2 * len(DIFFERENCES) + 8
WORST_SHARE = 0.005

# Below these, each of the `MEASURES` is noise.
_FLOORS = 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.005, 0.2, 0.02, 0.03, 0.03, 0.005
_SPREAD_FLOOR = 0.005
# Between these overlaps, the measures that presume an alignment begin to count, and count in full.
_UNALIGNED, _ALIGNED = 0.35, 0.6
_ANYWHERE = "new", "oddness"


class Findings(NamedTuple):
    """Of a picture against some supports together."""

    measures: Tensor
    """(MEASURES, patches): logarithms, each against the support that is most alike there."""
    context: Tensor
    """(n, patches)"""
    leads: Tensor
    """(DIFFERENCES, patches): how much greater each is against the mean support."""
    overlap: Tensor

    @classmethod
    def of(cls, comparison: Comparison, supports: Sequence[Grid], traits: Tensor) -> "Findings":
        differences, is_inside, places, colours, overlap = comparison
        floors = traits.new_tensor(_FLOORS)[:, None]
        counts = (is_inside | ~is_inside.any(0))[:, None].repeat(1, len(DIFFERENCES), 1)
        counts[:, DIFFERENCES.index("new")] = True
        least = differences.where(counts, torch.inf).amin(0)
        measures = (torch.cat([least, traits]) + floors).log()
        mean = (differences * counts).sum(0) / counts.sum(0)
        lead = (mean + floors[: len(mean)]).log() - measures[: len(mean)]

        total = sum(x.features.index_select(0, y) for x, y in zip(supports, places, strict=True))
        centre = torch.as_tensor(total) / len(supports)
        of_features = centre[:, -1] - torch.linalg.vecdot(centre[:, :-1], centre[:, :-1]) / 2
        light, *hues = (colours - colours.mean(0)).square().mean(0)
        spreads = torch.stack([of_features.relu(), light.sqrt(), (hues[0] + hues[1]).sqrt()])
        side = math.isqrt(places.shape[1])
        steps = torch.arange(side, device=places.device)
        steps = steps.minimum(steps.flip(0))
        at_edge = 1 / (1 + steps[:, None].minimum(steps).flatten())
        whole = torch.stack([overlap.max(), overlap.new_tensor(1 / len(supports))])
        context = [
            (spreads + _SPREAD_FLOOR).log(),
            torch.stack([at_edge, is_inside.float().mean(0)]),
            whole[:, None].expand(-1, side**2),
        ]
        return cls(measures, torch.cat(context), lead, overlap.max())

    @property
    def levels(self) -> Tensor:
        """Each measure's median, and its worst. result: (2, MEASURES)"""
        return torch.stack([self.measures.median(1).values, worst(self.measures, WORST_SHARE)])

    def columns(self, usual: Tensor) -> Tensor:
        """usual: the supports' `levels`, or NaN if none could be left out

        result: (patches, PATCH_COLUMNS)
        """
        measures, count = self.measures, self.measures.shape[1]
        median = measures.median(1, keepdim=True).values
        contrast = (measures - median).view(len(measures), math.isqrt(count), -1)
        around = functional.avg_pool2d(contrast, 3, 1, 1, count_include_pad=False)
        rise = (median - usual[0, :, None]).expand(-1, count)
        # A texture's grain differs everywhere in place, so there only the features speak.
        trust = ((self.overlap - _UNALIGNED) / (_ALIGNED - _UNALIGNED)).clamp(0, 1)
        say = trust.maximum(trust.new_tensor([x in _ANYWHERE for x in MEASURES]))[:, None]
        own = measures, contrast.flatten(1), around.flatten(1), measures - usual[1, :, None]
        leads, rise = ((x * say[: len(x)])[: len(DIFFERENCES)] for x in (self.leads, rise))
        has_no_scale = usual[:1, :1].isnan().expand(-1, count)
        told = [*(each * say for each in own), leads, self.context, rise, has_no_scale]
        return torch.cat(told).nan_to_num().T


def worst(values: Tensor, share: float) -> Tensor:
    """The mean of the greatest share. values: (..., patches); result: (...)"""
    return values.topk(math.ceil(share * values.shape[-1])).values.mean(-1)
