"""Errors against photos a second, as an SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_WIDTH, _HEIGHT = 720, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, _WIDTH - 24, 50, _HEIGHT - 54
_OURS, _PEER, _TEXT, _GRID = "#0b63ce", "#6b6b6b", "#222", "#e6e6e6"
_LINE_HEIGHT, _LETTER_WIDTH = 15, 7

Place = tuple[float, float]


class Point(NamedTuple):
    name: str
    is_peer: bool
    error: float
    look_alike_rate: float
    library_rate: float


def plot(points: Sequence[Point], cores: int) -> str:
    """A dot at each service's rate on look-alikes, joined to a ring at its rate on a library."""
    rates = _ticks(max(max(each.look_alike_rate, each.library_rate) for each in points))
    errors = _ticks(max(each.error for each in points))

    def x(rate: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * rate / rates[-1], 1)

    def y(error: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * error / errors[-1], 1)

    parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>']
    for rate in rates:
        parts += _line(x(rate), _TOP, x(rate), _BOTTOM), _text(x(rate), _BOTTOM + 18, rate)
    for error in errors:
        parts += [_line(_LEFT, y(error), _RIGHT, y(error))]
        parts += [_text(_LEFT - 8, y(error) + 4, f"{error}%", "end")]
    parts += [
        _text(
            (_LEFT + _RIGHT) / 2, _HEIGHT - 12, f"Photos a second on {cores} cores (more is better)"
        ),
        _text(16, 26, "Open-set error on look-alikes (less is better)", "start"),
        _dot(_RIGHT - 310, 22, _PEER, _PEER),
        _text(_RIGHT - 300, 26, "speed on look-alikes", "start"),
        _dot(_RIGHT - 154, 22, _PEER, "white"),
        _text(_RIGHT - 144, 26, "speed on a photo library", "start"),
    ]
    placed = [(x(each.look_alike_rate), y(each.error)) for each in points]
    for each, (left, top), label in zip(points, placed, _label_places(points, placed), strict=True):
        colour, right = _PEER if each.is_peer else _OURS, x(each.library_rate)
        parts += [
            _line(left, top, right, top, colour),
            _dot(right, top, colour, "white"),
            _dot(left, top, colour, colour),
            _text(*label, each.name, "start", colour),
        ]
    head = f'xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}"'
    return "\n".join([f'<svg {head} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def _ticks(most: float) -> range:
    """At most eight round steps, which leave some room."""
    steps = (digit * 10**power for power in range(6) for digit in (1, 2, 5))
    step = next(step for step in steps if 1.1 * most <= 8 * step)
    return range(0, max(1, math.ceil(1.1 * most / step)) * step + 1, step)


def _label_places(points: Sequence[Point], dots: list[Place]) -> Iterator[Place]:
    """Above its dot, or else the nearest place that no other label or dot takes."""
    taken = [(left - 6, left + 6, top + 4) for left, top in dots]
    for point, (left, top) in zip(points, dots, strict=True):
        width = _LETTER_WIDTH * len(point.name)
        end = (start := round(min(left - 6, _WIDTH - width), 1)) + width
        near = [other for first, last, other in taken if first < end and start < last]
        heights = [top + shift for shift in (-11, 20, -26, 35)]
        free = (h for h in heights if all(abs(h - other) >= _LINE_HEIGHT - 1 for other in near))
        taken.append((start, end, height := round(next(free, heights[0]), 1)))
        yield start, height


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = _GRID) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="{colour}"/>'


def _dot(x: float, y: float, colour: str, fill: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="5" stroke="{colour}" stroke-width="1.5" fill="{fill}"/>'


def _text(x: float, y: float, text: object, anchor: str = "middle", colour: str = _TEXT) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'
