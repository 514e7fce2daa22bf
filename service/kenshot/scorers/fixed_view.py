"""Whether an episode's supports show one view, as a fixed camera's do.

A whole picture's embedding follows the light more than it follows a small part of the view. So the
queries of such an episode are inspected, unless they show something else altogether.
"""

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.images.patch_pixels import CLOSE_SIZE
from kenshot.scorers.abm import unit
from kenshot.scorers.alignment import Grid, centred, stillness
from kenshot.scorers.inputs import Asking, PatchRequest
from kenshot.scorers.statistics import mean_by_group

SKETCH_SIZE = 168
"""The side of the square in which a shared view is first looked for."""
MAX_LABELS = 8
LEAST_OVERLAP = 0.2
"""A query of which less aligns with any support shows another view."""

_PAIRS_TRIED = 5
# Two pictures are of one view if their embeddings have this cosine, and this share of their patches
# match best in their own place. Of webcams' frames half or more do, and of a backdrop's far fewer.
_SAME_VIEW_COSINE, _IN_PLACE_SHARE = 0.7, 0.45
# Any label's photos are alike, so one label alone must have more to show for it.
_LONE_SUPPORTS, _LONE_COSINE, _LONE_STILLNESS = 3, 0.85, 0.5


def is_fixed_view(embeddings: Tensor, labels: Tensor) -> Asking[bool]:
    """Whether most of a few supports line up with their nearest, of another label if there is one.

    The embeddings alone mostly tell an ordinary episode.
    embeddings: (supports, embed_dim); labels: (supports,), negative for a counter-example
    """
    (rows,), count = (labels >= 0).nonzero(as_tuple=True), int(labels.max()) + 1
    is_lone = count == 1
    if count > MAX_LABELS or len(rows) < (_LONE_SUPPORTS if is_lone else count + 1):
        return False
    points, labels = functional.normalize(embeddings[rows], dim=-1), labels[rows]
    tried = _typical(points, labels)
    owners = rows if is_lone else labels
    cosines = (points[tried] @ points.T).masked_fill(owners[tried, None] == owners, -1)
    cosines, partners = cosines.max(1)
    is_alike = cosines >= (_LONE_COSINE if is_lone else _SAME_VIEW_COSINE)
    pairs = torch.stack([rows[tried], rows[partners]], 1)[is_alike].tolist()
    needed = len(tried) // 2 + 1
    while 0 < needed <= len(pairs):
        needed -= yield from _line_up(pairs.pop(), is_lone)
    return not needed


def _typical(points: Tensor, labels: Tensor) -> Tensor:
    """A few rows, from each label in turn, the more typical of it first."""
    typicality = (points * mean_by_group(points, labels)[labels]).sum(1)
    order = typicality.argsort(descending=True, stable=True)
    order = order[labels[order].argsort(stable=True)]
    labels = labels[order]
    turns = torch.arange(len(order), device=order.device) - torch.searchsorted(labels, labels)
    return order[turns.argsort(stable=True)[:_PAIRS_TRIED]]


def _line_up(pair: list[int], to_the_pixel: bool) -> Asking[bool]:
    first, second = (unit(centred(each)) for each in (yield PatchRequest(pair, SKETCH_SIZE)))
    in_place = (first @ second.T).argmax(1) == torch.arange(len(first), device=first.device)
    if in_place.float().mean() < _IN_PLACE_SHARE:
        return False
    if not to_the_pixel:
        return True
    grids = map(Grid.of, (yield PatchRequest(pair, CLOSE_SIZE)))
    return bool(stillness(*grids) >= _LONE_STILLNESS)
