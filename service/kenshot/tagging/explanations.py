"""Why this label? The query aligned point to point with a support.

It needs only the two pictures' patches, so it serves any scorer. Every point is in fractions of
its whole upright picture, from the top left corner.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.errors import InvalidError
from kenshot.images.picture import WHOLE, Crop
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.schema import Output
from kenshot.scorers.abm import alignment_cost, salience, unit
from kenshot.tagging.detections import Box

DEFAULT_MATCHES = 10
MUTUAL_BONUS = 0.3
SPACING = 0.1
SUBJECT_SHARE = 0.5
SHARPNESS = 3.0


class Point(Output):
    """In fractions of an upright picture, from its top left corner."""

    x: float
    y: float


class Match(Output):
    """A place in the whole query, and the place like it in the support's stored copy."""

    query: Point
    support: Point
    similarity: float
    """A cosine: 1 for the very same."""


class Alignment(Output):
    """A query aligned point to point with a support."""

    matches: list[Match]
    """The most similar first."""
    cost: float
    """The mean of 1 − similarity over the query's subject: 0 for the same picture."""


class HeatMap(Output):
    """Where a picture differs from the supports."""

    area: Box
    """What the grid covers: the crop, or the whole picture."""
    values: list[list[float]]
    """Rows from the top. Like `unknown_score`, a value above the threshold means a difference."""
    peak: Point
    """The worst place."""


@dataclass(frozen=True, eq=False)
class MatchMap:
    match: Match
    probabilities: Floats
    """(rows, columns): for each patch of the support, the chance that it is the match."""


def nearest(query: Encoding, supports: Floats) -> int:
    """The row of the support that is most like the query, to the encoder that has seen both.

    supports: (supports, views, features), with that encoder's features first
    """
    features = torch.from_numpy(query.features)
    cosines = unit(torch.from_numpy(supports[..., : len(features)])) @ unit(features)
    return int(cosines.amax(1).argmax())


def explain(
    query: Encoding, support: Encoding, count: int = DEFAULT_MATCHES, crop: Crop | None = None
) -> Alignment:
    """Up to `count` good matches, spread over the subject. `crop` is the query's."""
    points, places = _patches(query), _patches(support)
    cosines = points @ places.T
    similarity, matched = cosines.max(dim=1)
    is_mutual = cosines.argmax(dim=0)[matched] == torch.arange(len(points))
    on_subject = _on_subject(points)
    merit = similarity + MUTUAL_BONUS * is_mutual + _on_subject(places)[matched]
    chosen = _spaced(merit.masked_fill(~on_subject, -math.inf), points, count)
    chosen.sort(key=lambda point: -float(similarity[point]))
    centres = _centres(len(points))
    matches = (_match(_uncropped(centres[point], crop), cosines[point]) for point in chosen)
    cost = alignment_cost(points[None, on_subject], places).clamp(min=0)
    return Alignment(matches=list(matches), cost=float(cost))


def match_map(
    query: Encoding, support: Encoding, point: Point, crop: Crop | None = None
) -> MatchMap:
    """Where one point of the query may lie in the support, as in figure 2 of the ABM paper."""
    points, places = _patches(query), _patches(support)
    area = crop or WHOLE
    inside = torch.tensor([(point.x - area.x) / area.width, (point.y - area.y) / area.height])
    if not ((inside >= 0) & (inside <= 1)).all():
        raise InvalidError(
            "invalid_point",
            f"The point {point.x},{point.y} is outside the {'crop' if crop else 'picture'}. "
            "Give x,y in fractions of the whole picture; its middle is 0.5,0.5.",
        )
    cosines = places @ points[(_centres(len(points)) - inside).norm(dim=1).argmin()]
    probabilities = _probabilities(cosines).reshape(math.isqrt(len(places)), -1)
    return MatchMap(_match(point, cosines), probabilities.numpy())


def heat_map(heat: Sequence[float], crop: Crop | None = None) -> HeatMap:
    """heat: of a square grid's patches, row by row"""
    values = torch.tensor(heat, dtype=torch.float64)
    # Several patches of a plain defect can have a chance of 1.
    places = _centres(len(heat))[values == values.max()]
    middlemost = places[(places - places.mean(0)).norm(dim=1).argmin()]
    return HeatMap(
        area=Box(**asdict(crop or WHOLE)),
        values=values.round(decimals=4).reshape(math.isqrt(len(heat)), -1).tolist(),
        peak=_uncropped(middlemost, crop),
    )


def _patches(encoding: Encoding) -> Tensor:
    if not len(encoding.patches):
        raise InvalidError(
            "no_patches",
            "This model's encoder gives no patches, so it cannot explain an answer.",
        )
    return unit(torch.tensor(encoding.patches))


def _on_subject(patches: Tensor) -> Tensor:
    """Unlike the border, and unlike their neighbours too, as the paper between strokes is not."""
    grid = torch.unflatten(patches.T, 1, (math.isqrt(len(patches)), -1))
    around = functional.avg_pool2d(grid, 3, stride=1, padding=1, count_include_pad=False)
    values = salience(patches)
    values = (values - values.min()) * (grid - around).norm(dim=0).flatten()
    is_subject: Tensor = values >= SUBJECT_SHARE * values.max()
    return is_subject


def _spaced(merit: Tensor, points: Tensor, count: int) -> list[int]:
    """Takes the best point again and again, preferring parts unlike those already taken."""
    centres, likeness = _centres(len(points)), torch.zeros(len(points))
    chosen: list[int] = []
    while len(chosen) < count and merit.isfinite().any():
        chosen.append(best := int((merit - likeness).argmax()))
        merit = merit.masked_fill((centres - centres[best]).norm(dim=1) < SPACING, -math.inf)
        likeness = likeness.maximum(points @ points[best])
    return chosen


def _match(point: Point, cosines: Tensor) -> Match:
    """The best patch, moved towards those of its neighbours that are nearly as good."""
    centres, best = _centres(len(cosines)), cosines.argmax()
    is_near = (centres - centres[best]).norm(dim=1) < 1.5 / math.isqrt(len(cosines))
    weights = _probabilities(cosines) * is_near
    place = _uncropped(weights @ centres / weights.sum(), None)
    return Match(query=point, support=place, similarity=min(float(cosines[best]), 1.0))


def _probabilities(cosines: Tensor) -> Tensor:
    """Equation 2, on a scale set by the cosines' own spread, which differs between networks."""
    return (SHARPNESS * cosines / cosines.std(correction=0).clamp(min=1e-4)).softmax(dim=0)


def _centres(count: int) -> Tensor:
    """result: (count, 2), the x and y of a square grid's patches, row by row"""
    side = math.isqrt(count)
    steps = (torch.arange(side) + 0.5) / side
    return torch.cartesian_prod(steps, steps).flip(1)


def _uncropped(position: Tensor, crop: Crop | None) -> Point:
    (x, y), area = position.tolist(), crop or WHOLE
    return Point(x=round(area.x + x * area.width, 4), y=round(area.y + y * area.height, 4))
