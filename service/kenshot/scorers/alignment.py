"""A picture aligned with others, and compared with each in place. Nothing here is learned.

Its patches' best matches give the motion from one picture to the other (RANSAC), and its pixels
refine that (Lucas and Kanade). What does not align, such as a texture, stays where it is.
Places are x and y from −1 to 1, and a motion is an affine map of them, as a (2, 3) matrix.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.images.patch_pixels import PATCH_SIDE, PIXEL_DIM
from kenshot.scorers.abm import unit

DIFFERENCES = "new", "new_here", "missing", "missing_here", "added", "lost", "colour", "blurred"
"""Four of features, matched anywhere or in place, and four of pixels in place."""
TRAITS = "oddness", "dark_spot", "bright_spot", "detail"

# The share of a picture's mean patch that is taken from each, and with it much of the light.
_CENTRING = 0.7
_LIGHT_AND_HUES = (0.3, 0.59, 0.11), (0.5, -0.5, 0.0), (0.25, 0.25, -0.5)
_DARK = 0.15  # Keeps the noise of a dark picture from being magnified.
_LEAST_DETAIL = 0.02
_ANCHOR_SHARE, _TRIALS = 0.25, 96  # Of the patches, the most detailed of which give the motion.
_REACH = 1.5  # In patches: how far a match may lie from where the motion puts it.
_LEAST_OVERLAP, _MOST_ZOOM = 0.25, 1.4
_STEPS = {4: 3, 2: 1}  # Of refining, by how far the pixels are reduced.


class Grid(NamedTuple):
    """A picture, ready to be compared. Its patches are a square grid's, row by row."""

    features: Tensor
    """(patches, patch_dim + 1): centred, and followed by half their squared length."""
    pixels: Tensor
    """(3, height, width): light and two hues, in units of the picture's own light."""
    tint: Tensor
    """(3,): their means, before that."""

    @classmethod
    def of(cls, patches: Tensor) -> "Grid":
        """patches: (patches, patch_dim + PIXEL_DIM)"""
        side, features = math.isqrt(len(patches)), centred(patches[:, :-PIXEL_DIM])
        halves = torch.linalg.vecdot(features, features)[:, None] / 2
        colours = patches[:, -PIXEL_DIM:].reshape(side, side, 3, PATCH_SIDE, PATCH_SIDE)
        pixels = patches.new_tensor(_LIGHT_AND_HUES) @ colours.permute(2, 0, 3, 1, 4).flatten(1)
        tint = pixels.mean(1)
        pixels = pixels.view(3, side * PATCH_SIDE, -1) / (tint[0] + _DARK)
        return cls(torch.cat([features, halves], 1), pixels, tint)


def centred(features: Tensor) -> Tensor:
    """features, result: (patches, patch_dim)"""
    features = unit(features)
    return features - _CENTRING * features.mean(0)


def gaps(first: Tensor, second: Tensor) -> Tensor:
    """Half the squared distances between `Grid.features`, which is about 1 − their cosine.

    result: (the first's patches, the second's)
    """
    return torch.addmm(second[:, -1], first[:, :-1], second[:, :-1].T, alpha=-1).add_(first[:, -1:])


class Comparison(NamedTuple):
    """Of a picture with several others, at each of its own patches."""

    differences: Tensor
    """(others, DIFFERENCES, patches)"""
    is_inside: Tensor
    """(others, patches): whether the other shows that place."""
    places: Tensor
    """(others, patches): the other's patch that lies there."""
    colours: Tensor
    """(others, 3, patches): the other's colour there, in the picture's light."""
    overlap: Tensor
    """(others,): the share of the picture's detailed patches whose matches fit the motion."""


def compare_in_place(picture: Grid, others: Sequence[Grid]) -> Comparison:
    count = len(picture.features)
    side, centres = math.isqrt(count), _places(math.isqrt(count), picture.pixels)
    reach, detail = _REACH * 2 / side, _detail(picture.pixels[:1])[0]
    anchors = detail.topk(math.ceil(_ANCHOR_SHARE * count)).indices
    tables = [gaps(picture.features, each.features) for each in others]
    matches = torch.stack([table[anchors].argmin(1) for table in tables])
    motions, overlap = _motions(centres[anchors], centres[matches, :2], reach)
    pixels = torch.stack([each.pixels for each in others])
    motions = _refined(motions, picture.pixels[:1], pixels[:, :1])

    moved = centres @ motions.mT
    column, row = ((moved + 1) * side / 2).long().clamp(0, side - 1).unbind(2)
    places, around = row * side + column, _neighbours(side, centres.device)
    by_features = []
    for table, there in zip(tables, places, strict=True):
        new_here = table.gather(1, around[there]).amin(1)
        missing_here = table[around, there[:, None]].amin(1)
        by_features.append(
            torch.stack([table.amin(1), new_here, table.amin(0)[there], missing_here])
        )
    by_pixels, colours = _pixel_differences(picture.pixels, pixels, motions, detail)
    differences = torch.cat([torch.stack(by_features).relu(), by_pixels], 1)
    return Comparison(differences, moved.abs().amax(2) < 1 - 0.5 / side, places, colours, overlap)


def traits(picture: Grid) -> Tensor:
    """How each patch stands out within its own picture. result: (TRAITS, patches)"""
    light, features = picture.pixels[:1], picture.features[:, :-1]
    around = _blurred(light, 5)
    contrast = (_blurred(light, 1) - around) / (around + _DARK)
    spots = functional.max_pool2d(torch.cat([-contrast, contrast]), PATCH_SIDE).flatten(1).relu()
    oddness = (features - features.mean(0)).square().sum(1) / 2
    return torch.cat([oddness[None], spots, _detail(light)])


def stillness(first: Grid, second: Grid) -> Tensor:
    """The correlation of their finest edges as they lie: up to 1 if nothing has moved."""
    edges = [each.pixels[0] - _blurred(each.pixels[0], 1) for each in (first, second)]
    return functional.cosine_similarity(edges[0].flatten(), edges[1].flatten(), 0)


def _motions(points: Tensor, matches: Tensor, reach: float) -> tuple[Tensor, Tensor]:
    """The motions that most matches fit, and the shares that do.

    points: (points, 3); matches: (others, points, 2); results: (others, 2, 3), (others,)
    """
    still = torch.eye(2, 3, device=points.device)
    # Each trial turns, zooms and shifts two points onto their matches. They are the same each time.
    trials = torch.arange(_TRIALS, device=points.device)
    first, second = trials % len(points), (37 * trials + 11) % len(points)
    x, y, _ = (points[first] - points[second]).T
    u, v = (matches[:, first] - matches[:, second]).unbind(2)
    length = (x * x + y * y).clamp_min(1e-6)
    cos, sin = (x * u + y * v) / length, (x * v - y * u) / length
    turns = torch.stack([cos, -sin, sin, cos], 2).view(*cos.shape, 2, 2)
    shifts = matches[:, first, :, None] - turns @ points[first, :2, None]
    tried = torch.cat([turns, shifts], 3)
    tried = tried.where((cos.hypot(sin).log().abs() < math.log(_MOST_ZOOM))[..., None, None], still)

    def fits(motions: Tensor) -> Tensor:
        misses = (motions @ points.T - matches.mT[:, None]).square().sum(2)
        return (1 - misses / reach**2).relu()

    motions = tried.take_along_dim(fits(tried).sum(2).argmax(1)[:, None, None, None], 1)
    for _ in range(3):
        misses = matches - points @ motions[:, 0].mT
        motions = motions + _solved(points.T * fits(motions), points, misses).mT[:, None]
    overlap = (fits(motions)[:, 0] > 0).float().mean(1)
    return motions[:, 0].where(overlap[:, None, None] >= _LEAST_OVERLAP, still), overlap


def _refined(motions: Tensor, light: Tensor, others: Tensor) -> Tensor:
    """Inverse compositional steps. light: (1, height, width); others: (others, 1, height, width)"""
    for reduction, steps in _STEPS.items():
        edges, of_others = (_edges(x, reduction) for x in (light[None], others))
        side = edges.shape[-1]
        places, (down, across) = _places(side, edges), torch.gradient(edges[0, 0], spacing=2 / side)
        slopes = torch.cat([across.view(-1, 1) * places, down.view(-1, 1) * places], 1)
        for _ in range(steps):
            errors = (_warped(of_others, motions)[0] - edges).flatten(1)
            weighted = slopes.T / (1 + errors.square())[:, None]
            step = _solved(weighted, slopes, errors[..., None], side**2).view(-1, 2, 3)
            motions = motions - motions[..., :2] @ step
    return motions


def _pixel_differences(
    pixels: Tensor, others: Tensor, motions: Tensor, detail: Tensor
) -> tuple[Tensor, Tensor]:
    """results: (others, 4, patches), and their colours, (others, 3, patches)"""
    low, high = _envelope(pixels)
    differences, colours = [], []
    for other, motion in zip(others, motions, strict=True):  # In turn, to stay in the cache.
        (warped,), places = _warped(other[None], motion[None])
        other = _relit(warped, pixels).where(places[0].abs().amax(0) < 1, pixels)
        added, lost = _excess(pixels, *_envelope(other)), _excess(other, low, high)
        hues = (added[1:] + lost[1:]).sum(0)
        blurred = (_detail(other[:1]) - detail).relu() / (detail + _LEAST_DETAIL)
        sizes = _by_patch(torch.stack([added[0], lost[0], hues])).sqrt()
        differences.append(torch.cat([sizes, blurred]))
        colours.append(_by_patch(other))
    return torch.stack(differences), torch.stack(colours)


def _relit(other: Tensor, pixels: Tensor) -> Tensor:
    """The other in the picture's light: each channel scaled, tinted and shaded from side to side.

    The fit plays down places that differ. All: (3, height, width)
    """
    own, wanted = (each[:, 2::5, 2::5].flatten(1) for each in (other, pixels))
    steps = _steps(other.shape[1], other)
    x, y = (each.flatten() for each in torch.meshgrid([steps[2::5]] * 2, indexing="xy"))
    shades = torch.stack([own[0] * x, own[0] * y, own[0], torch.ones_like(x)])
    terms, misses = torch.cat([own[:, None], shades.expand(3, -1, -1)], 1), wanted - own
    for _ in range(3):
        sizes = misses.square().sum(0)
        weighted = terms / (1 + sizes / (4 * sizes.median() + 1e-4))
        gains = _solved(weighted, terms.mT, (wanted - own)[..., None])
        misses = wanted - own - (gains * terms).sum(1)
    gain, by_x, by_y, tint, offset = gains[..., None].unbind(1)
    return other * (1 + gain) + other[0] * ((by_x * steps + tint) + by_y * steps[:, None]) + offset


def _solved(weighted: Tensor, terms: Tensor, wanted: Tensor, damping: float = 0.05) -> Tensor:
    """Damped least squares. weighted: the transposed terms, each times its row's weight"""
    normal = weighted @ terms + damping * torch.eye(terms.shape[-1], device=terms.device)
    solution: Tensor = torch.linalg.solve_ex(normal, weighted @ wanted).result
    return solution


def _warped(pictures: Tensor, motions: Tensor) -> tuple[Tensor, Tensor]:
    """And where each pixel has come from. pictures: (pictures, channels, side, side)"""
    steps, (by_x, by_y, shift) = (
        _steps(pictures.shape[-1], pictures),
        motions[..., None, None].unbind(2),
    )
    places = (by_x * steps + shift) + by_y * steps[:, None]
    warped = functional.grid_sample(pictures, places.movedim(1, 3), "bilinear", "border", False)
    return warped, places


def _steps(side: int, like: Tensor) -> Tensor:
    return (2 * torch.arange(side, device=like.device) + 1) / side - 1


def _places(side: int, like: Tensor) -> Tensor:
    """The middles of a square grid's cells, as x, y and 1. result: (side × side, 3)"""
    x, y = torch.meshgrid([_steps(side, like)] * 2, indexing="xy")
    return torch.stack([x, y, torch.ones_like(x)], 2).view(-1, 3)


def _neighbours(side: int, device: torch.device) -> Tensor:
    """Each patch and the eight around it. result: (patches, 9)"""
    steps = torch.arange(side, device=device)[:, None] + torch.arange(-1, 2, device=device)
    steps = steps.clamp(0, side - 1)
    return (steps[:, None, :, None] * side + steps[None, :, None, :]).reshape(-1, 9)


def _envelope(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The least and the greatest within one pixel, so that an edge may lie a little off."""
    low = high = functional.pad(pixels, (1, 1, 1, 1), "replicate")
    for axis in 1, 2:
        count = low.shape[axis] - 2
        a, b, c = (low.narrow(axis, n, count) for n in range(3))
        low = a.minimum(b).minimum(c)
        a, b, c = (high.narrow(axis, n, count) for n in range(3))
        high = a.maximum(b).maximum(c)
    return low, high


def _excess(pixels: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return (pixels - pixels.clamp(low, high)).square()


def _edges(light: Tensor, reduction: int) -> Tensor:
    """Reduced, without its shading, and at one contrast. light: (pictures, 1, height, width)"""
    light = functional.avg_pool2d(light, reduction)
    edges = _blurred(light, 1) - _blurred(light, 4)
    return edges / (edges.std((2, 3), keepdim=True) + 1e-3)


def _detail(light: Tensor) -> Tensor:
    """A patch's contrast in its weaker direction, so a smear has none. result: (1, patches)"""
    padded = functional.pad(light, (0, 1, 0, 1), "replicate")
    steps = torch.cat([padded[:, 1:, :-1], padded[:, :-1, 1:]]) - light
    return _by_patch(steps.abs()).amin(0, keepdim=True)


def _blurred(pixels: Tensor, radius: int) -> Tensor:
    steps = torch.arange(pixels.shape[-1], device=pixels.device)
    window = ((steps[:, None] - steps).abs() <= radius).float()
    window = window / window.sum(1, keepdim=True)
    return window @ pixels @ window.T


def _by_patch(pixels: Tensor) -> Tensor:
    """The means. pixels: (channels, height, width); result: (channels, patches)"""
    rows = torch.unflatten(pixels, 1, (-1, PATCH_SIDE)).mean(2)
    return rows.view(len(pixels), -1, PATCH_SIDE).mean(2)
