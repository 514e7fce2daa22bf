"""Where, and in what size, templates fit a picture, and the evidence about each such box."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from kenshot.images.views import Pixels
from kenshot.tagging.detectors import GRID, Detectors
from kenshot.tagging.spans import Spans

COLUMNS = 53
"""Of a box's evidence."""

_MOST_TEMPLATES = 32
# A row of like things matches a template's mean as well as one of them does. Only the layout tells
# them apart, so this much of the mean is taken out of each cell.
_MEAN_SHARE = 0.6
_LEAST_FIT = 0.03
_MOST_SKEW = 1.0  # Between the logarithms of a box's aspect and its template's.
# A box's middle, and a band inside and outside each end: for patches, and for pixels.
_BANDS, _FINE_BANDS = (torch.tensor([-x, 0, x, 1 - x, 1, 1 + x]) for x in (0.25, 0.12))
_OUTER, _INNER, _MIDDLE = [0, 4], [1, 3], [2]
_FINE_CELLS = 4  # To a patch.


class Fits(NamedTuple):
    boxes: Tensor
    """(boxes, 4): x, y, width and height, in fractions."""
    detectors: Tensor
    """(boxes,): the one whose template fits there."""
    means: Tensor
    """(boxes, patch_dim): the direction of the patches in each."""
    evidence: Tensor
    """(boxes, COLUMNS), of whether it holds one whole thing."""


def slide(points: Tensor, pixels: Pixels, detectors: Detectors) -> Fits:
    """For each shape of box, the places at which a template fits better than beside them.

    points: (rows, columns, patch_dim), in the detectors' space
    """
    rows, columns, _ = points.shape
    chosen = _likeliest(points, detectors.cells)
    cells, owners = detectors.cells[chosen], detectors.owners[chosen]
    heat = torch.einsum("tijd,rcd->tijrc", cells, points)
    layout = heat - _MEAN_SHARE * heat.mean((1, 2), keepdim=True)
    down, across = Spans.along(rows), Spans.along(columns)
    # (templates, spans down, spans across): each cell against the patches that lie under it.
    fits = torch.einsum("yir,tijrc->tyjc", down.parts(GRID, rows), layout).flatten(2)
    fits = fits @ across.parts(GRID, columns).flatten(1).T
    best = fits.amax(0)
    is_peak = best >= functional.max_pool2d(best[None], 3, 1, 1)[0].clamp_min(_LEAST_FIT)
    y, x = is_peak.nonzero().T
    templates = fits[:, y, x].argmax(0)
    aspects = (across.lengths[x] * pixels.shape[1] / (down.lengths[y] * pixels.shape[0])).log()
    skews = aspects - detectors.aspects[chosen[templates]]
    y, x, templates, skews = (each[skews.abs() < _MOST_SKEW] for each in (y, x, templates, skews))

    places = _Places(down, across, y, x)
    sums, boxes = places.sums(points), places.boxes
    means, wholes = functional.normalize(sums, dim=1), cells.sum((1, 2))
    likest_cell = (heat / cells.norm(dim=-1).clamp_min(1e-3)[..., None, None]).amax((1, 2))
    like_label = torch.einsum("td,rcd->trc", detectors.directions[owners], points)
    like_box = places.sums(points @ points.flatten(0, 1).T) / sums.norm(dim=1, keepdim=True)
    maps = [
        places.profiles(torch.stack([likest_cell, like_label], 1), templates, _BANDS),
        places.own_profiles(like_box.view(-1, rows, columns), _BANDS),
    ]
    sides = boxes[:, 2:] * torch.tensor([columns, rows])
    cosines = torch.linalg.vecdot(means, wholes[templates])
    at_edge = (boxes[:, :2] < 1e-3).sum(1) + (boxes[:, :2] + boxes[:, 2:] > 1 - 1e-3).sum(1)
    facts = best[y, x], best[y, x] / cosines.clamp_min(0.05), cosines, wholes.norm(dim=1)[templates]
    shape = skews, skews.abs(), sides.prod(1).log(), sides.amin(1).log(), at_edge
    fine = _fine_maps(pixels, rows, columns)[None]
    evidence = [
        torch.stack([*facts, *shape], 1),
        _contrasts(torch.cat(maps, 1)),
        _outline(places.profiles(fine, torch.zeros_like(templates), _FINE_BANDS)),
    ]
    return Fits(boxes, owners[templates], means, torch.cat(evidence, 1))


def _likeliest(points: Tensor, cells: Tensor) -> Tensor:
    """Each patch votes for the template that it is most like, so many things hide no single one."""
    heat = points.flatten(0, 1) @ functional.normalize(cells.sum((1, 2)), dim=1).T
    best, choices = heat.max(1)
    votes = (heat.amax(0) * 1e-3).index_add(0, choices, best.clamp_min(0).square())
    return votes.topk(min(_MOST_TEMPLATES, len(votes))).indices


class _Places(NamedTuple):
    """Boxes, each given by the numbers of its two spans."""

    down: Spans
    across: Spans
    y: Tensor
    x: Tensor

    @property
    def boxes(self) -> Tensor:
        down, across, y, x = self
        return torch.stack(
            [across.starts[x], down.starts[y], across.lengths[x], down.lengths[y]], 1
        )

    def sums(self, values: Tensor) -> Tensor:
        """Over each box, to whole cells. values: (rows, columns, n); result: (boxes, n)"""
        totals = functional.pad(values.cumsum(0).cumsum(1), (0, 0, 1, 0, 1, 0))
        boxes, size = self.boxes, torch.tensor([values.shape[1], values.shape[0]])
        left, top = (boxes[:, :2] * size).round().long().T
        right, bottom = ((boxes[:, :2] + boxes[:, 2:]) * size).round().long().T
        return totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]

    def profiles(self, maps: Tensor, chosen: Tensor, cuts: Tensor) -> Tensor:
        """The means in bands from above each box to below it, and from its left to its right.

        maps: (sets, maps, rows, columns); chosen: each box's set; result: (boxes, maps, 2, bands)
        """
        down, across, y, x = self
        rows, columns = maps.shape[2:]
        by_row = torch.einsum("smrc,xc->sxmr", maps, across.parts(1, columns)[:, 0])[chosen, x]
        by_column = torch.einsum("smrc,yr->symc", maps, down.parts(1, rows)[:, 0])[chosen, y]
        return self._in_bands(by_row, by_column, cuts)

    def own_profiles(self, maps: Tensor, cuts: Tensor) -> Tensor:
        """The same, where each box has one map of its own. maps: (boxes, rows, columns)"""
        down, across, y, x = self
        by_row = across.parts(1, maps.shape[2])[x] @ maps.mT
        return self._in_bands(by_row, down.parts(1, maps.shape[1])[y] @ maps, cuts)

    def _in_bands(self, by_row: Tensor, by_column: Tensor, cuts: Tensor) -> Tensor:
        downward = by_row @ self.down.bands(cuts, by_row.shape[2])[self.y].mT
        sideways = by_column @ self.across.bands(cuts, by_column.shape[2])[self.x].mT
        return torch.stack([downward, sideways], 2)


def _contrasts(profiles: Tensor) -> Tensor:
    """Each map's level in the box, and how far that of each band at its sides is from it."""
    level = profiles[:, :, 0, 1:4] @ _BANDS.diff()[1:4]
    ends = torch.stack([profiles[..., _OUTER], profiles[..., _INNER]], 2)
    ends = ends - level[..., None, None, None]
    downward, sideways = ends.unbind(3)
    # Above differs from below, but left does not from right.
    return torch.cat([level, downward.flatten(1), sideways.sort().values.flatten(1)], 1)


def _fine_maps(pixels: Pixels, rows: int, columns: int) -> Tensor:
    """Red, green, blue, and how fast they change. Patches alone blur a thing's outline."""
    size = columns * _FINE_CELLS, rows * _FINE_CELLS
    small = np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))
    colours = torch.from_numpy(small).permute(2, 0, 1) / 255
    detail = torch.stack(torch.gradient(colours, dim=(1, 2))).square().sum((0, 1)) ** 0.25
    return torch.cat([colours, detail[None]])


def _outline(profiles: Tensor) -> Tensor:
    """The steps in colour at a box's sides, and the detail there. profiles: of `_fine_maps`"""
    outer, inner, middle = (profiles[..., bands] for bands in (_OUTER, _INNER, _MIDDLE))
    steps = ((inner - other)[:, :3].square().sum(1).sqrt() for other in (outer, middle))
    sides = torch.stack([*steps, outer[:, 3], inner[:, 3]], 1).sort().values
    return torch.cat([sides.flatten(1), middle[:, 3, 0]], 1)
