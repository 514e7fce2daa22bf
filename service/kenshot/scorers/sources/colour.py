"""Whether the query has its label's colours, and whether that label has colours of its own."""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.backbones.palette import GREYS, HUES
from kenshot.scorers.inputs import Supports, Tensors
from kenshot.scorers.sources.source import Case, Source, among_others, gap, side_by_side, whose
from kenshot.scorers.statistics import SupportStatistics, mean_by_group

_LOOK = "coloured", "colourfulness", "light"
_TRACE_OF_COLOUR = 0.03  # Hues say little of a subject with less than this share of them.


class Colour(Source):
    """Hues are compared as far as both sides have any, so a grey picture is not held to them."""

    columns = (
        "hue_mismatch",
        "hue_gap",
        *whose("hues", "palette"),
        "hue_spread",
        "palette_spread",
        *(f"{which}.{name}" for which in ("label", "query") for name in _LOOK),
    )
    alone = tuple(name for name in columns if not name.startswith(("rival", "others")))

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        hues, palettes, looks = (
            mean_by_group(x, statistics.groups) for x in _described(supports.palettes)
        )
        # The mean of unit vectors is as long as they agree. One photo cannot tell how far that is.
        agreement = torch.stack([each.norm(dim=1) for each in (hues, palettes)], 1)
        spreads = gap(agreement, 0.01) * (statistics.shots[:, None] - 1).clamp(0, 1)
        return hues, functional.normalize(palettes, dim=1), torch.cat([spreads, looks], 1)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        hues, palettes, standing = (functional.embedding(case.near.candidates, x) for x in kept)
        own_hues, own_palette, look = (x[:, None] for x in _described(case.queries.palettes))
        shared, possible = (hues * own_hues).sum(2), hues.norm(dim=2) * own_hues.norm(dim=2)
        palette = (palettes * own_palette).sum(2)
        of_hues = [possible - shared, gap(shared / possible.clamp_min(1e-6)) * possible]
        likeness = gap(among_others(torch.stack([shared, palette], 2)))
        return side_by_side(torch.stack(of_hues, 2), likeness, standing, look)


def _described(palettes: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """The hues and the whole palette as vectors of up to length 1, and the columns of `_LOOK`."""
    if palettes is None:
        raise TypeError("colour needs an encoder with a palette")
    shares, whole_picture = torch.split(palettes.clamp_min(0), HUES + GREYS, 1)
    coloured = shares[:, :HUES].sum(1, keepdim=True)
    hues = (shares[:, :HUES] / (coloured + _TRACE_OF_COLOUR)).sqrt()
    return hues, shares.sqrt(), torch.cat([coloured, whole_picture], 1).sqrt()
