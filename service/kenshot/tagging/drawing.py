"""Explanations as PNG pictures. Both images are whole and upright, as the points assume."""

import colorsys
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from kenshot.images.picture import WHOLE, Crop
from kenshot.runtime.encoding import Floats
from kenshot.tagging.explanations import Alignment, HeatMap, MatchMap, Point

HEIGHT = 448
MAX_WIDTH = 2 * HEIGHT
GAP = 12
RADIUS = 7
MARK = (230, 30, 30)
# Pillow does not smooth lines, so they are drawn larger and then reduced.
_FINE = 2

Colour = tuple[int, ...]


def draw_matches(query: Image.Image, support: Image.Image, alignment: Alignment) -> bytes:
    """The query on the left and the support on the right, with a line for each match."""
    sheet = _Sheet([query, support])
    for number, match in enumerate(alignment.matches):
        shares = colorsys.hsv_to_rgb(number / len(alignment.matches), 0.9, 1.0)
        colour = tuple(round(255 * share) for share in shares)
        ends = sheet.position(0, match.query), sheet.position(1, match.support)
        sheet.pen.line(ends, colour, 2 * _FINE)
        for end in ends:
            sheet.dot(end, colour)
    return sheet.png()


def draw_match_map(query: Image.Image, support: Image.Image, found: MatchMap) -> bytes:
    """The point, its best match, and the support lit by the chance of each match."""
    strength = np.sqrt(found.probabilities / found.probabilities.max())
    sheet = _Sheet([query, support, _lit(support, strength, WHOLE)])
    sheet.dot(sheet.position(0, found.match.query), MARK)
    sheet.dot(sheet.position(1, found.match.support), MARK)
    return sheet.png()


def draw_heat_map(query: Image.Image, support: Image.Image, found: HeatMap) -> bytes:
    """The query, the query lit where it differs, and the support."""
    lit = _lit(query, np.array(found.values, np.float32), Crop(**found.area.model_dump()))
    return _Sheet([query, lit, support]).png()


def _lit(picture: Image.Image, strength: Floats, area: Crop) -> Image.Image:
    """strength: (rows, columns), from 0 to 1, of a grid that covers the area"""
    picture = _fitted(picture)
    left, top, right, bottom = area.box(*picture.size)
    grid, light = Image.fromarray((255 * strength).astype(np.uint8)), Image.new("L", picture.size)
    light.paste(grid.resize((right - left, bottom - top), Image.Resampling.BICUBIC), (left, top))
    return Image.blend(picture, ImageOps.colorize(light, "#0b0630", "#fff44f", "#d8435a"), 0.75)


class _Sheet:
    """Pictures in a row, at one height."""

    def __init__(self, pictures: Sequence[Image.Image]) -> None:
        panels = [_fitted(picture) for picture in pictures]
        self._widths = [panel.width for panel in panels]
        self._lefts = [sum(self._widths[:n]) + n * GAP * _FINE for n in range(len(panels))]
        size = self._lefts[-1] + self._widths[-1], HEIGHT * _FINE
        self._image = Image.new("RGB", size, "grey")
        for panel, left in zip(panels, self._lefts, strict=True):
            self._image.paste(panel, (left, 0))
        self.pen = ImageDraw.Draw(self._image)

    def position(self, panel: int, point: Point) -> tuple[float, float]:
        return self._lefts[panel] + point.x * self._widths[panel], point.y * HEIGHT * _FINE

    def dot(self, centre: tuple[float, float], colour: Colour) -> None:
        self.pen.circle(centre, RADIUS * _FINE, colour, "white", 2 * _FINE)

    def png(self) -> bytes:
        file = io.BytesIO()
        self._image.reduce(_FINE).save(file, "PNG", compress_level=1)
        return file.getvalue()


def _fitted(picture: Image.Image) -> Image.Image:
    """A panorama is squeezed, so that the sheet's size is bounded."""
    width = min(max(round(HEIGHT * picture.width / picture.height), 1), MAX_WIDTH)
    return picture.convert("RGB").resize((width * _FINE, HEIGHT * _FINE), Image.Resampling.BILINEAR)
