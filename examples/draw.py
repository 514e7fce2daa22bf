"""Draws the pictures in this folder, and those that the tests use: `python examples/draw.py`."""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw

LABELS = ("boat", "house", "tree")
SCENE_PLACES = (48, 64), (640, 320), (352, 224)
STRANGERS = ("fish", "flower")

_CANVAS = 768
_PAINTS = ("#d1495b", "#edae49", "#00798c", "#30638e", "#8f5da2", "#e76f51", "#6a994e")
_GREENS = ("#2d6a4f", "#40916c", "#52a552", "#386641")


class Pen:
    """Draws in units of a thing's own size, around its middle."""

    def __init__(self, image: Image.Image, chance: random.Random) -> None:
        self._draw = ImageDraw.Draw(image)
        self._x, self._y = (_CANVAS * chance.uniform(0.44, 0.56) for _ in range(2))
        self._up = _CANVAS * chance.uniform(0.3, 0.4)
        self._across = self._up * chance.uniform(0.85, 1.1) * chance.choice((-1, 1))

    def polygon(self, colour: str, *corners: tuple[float, float]) -> None:
        points = [(self._x + x * self._across, self._y - y * self._up) for x, y in corners]
        self._draw.polygon(points, colour)

    def box(self, colour: str, left: float, bottom: float, right: float, top: float) -> None:
        self.polygon(colour, (left, bottom), (right, bottom), (right, top), (left, top))

    def oval(self, colour: str, x: float, y: float, across: float, up: float) -> None:
        self.polygon(colour, *((x + across * c, y + up * s) for c, s in _around(48)))


def boat(pen: Pen, chance: random.Random) -> None:
    pen.box("#4895c6", -4, -4, 4, -0.7)
    pen.box("#5b4636", -0.03, -0.5, 0.03, 1)
    pen.polygon("#fffdf5", (0.08, 0.95), (0.08, -0.35), (chance.uniform(0.7, 0.9), -0.35))
    pen.polygon(chance.choice(_PAINTS), (-0.08, 0.75), (-0.08, -0.35), (-0.7, -0.35))
    pen.polygon(chance.choice(_PAINTS), (-1, -0.47), (1, -0.47), (0.7, -0.85), (-0.7, -0.85))


def house(pen: Pen, chance: random.Random) -> None:
    walls, roof = chance.sample(_PAINTS, 2)
    pen.box("#90be6d", -4, -4, 4, -0.8)
    pen.box("#7f5539", 0.4, 0.2, 0.6, 0.8)
    pen.box(walls, -0.8, -0.9, 0.8, 0.15)
    pen.polygon(roof, (-1, 0.15), (1, 0.15), (0, chance.uniform(0.8, 1)))
    pen.box("#5b4636", -0.14, -0.9, 0.14, -0.3)
    for x in (-0.48, 0.48):
        pen.box("#fffdf5", x - 0.16, -0.45, x + 0.16, -0.1)
        pen.box(walls, x - 0.015, -0.45, x + 0.015, -0.1)


def tree(pen: Pen, chance: random.Random) -> None:
    pen.box("#b5c99a", -4, -4, 4, -0.9)
    pen.polygon("#7f5539", (-0.17, -1), (0.17, -1), (0.08, 0.1), (-0.08, 0.1))
    for x, y in (*_around(7), (0, 0)):
        radius = chance.uniform(0.32, 0.42)
        pen.oval(chance.choice(_GREENS), 0.48 * x, 0.35 + 0.36 * y, radius, radius)


def fish(pen: Pen, chance: random.Random) -> None:
    body, fins = chance.sample(_PAINTS, 2)
    pen.polygon(fins, (0.5, 0), (1.15, 0.5), (1, 0), (1.15, -0.5))
    pen.polygon(fins, (-0.4, 0.35), (0.2, 0.75), (0.3, 0.25))
    pen.oval(body, -0.1, 0, 0.85, 0.47)
    pen.polygon(fins, (-0.25, -0.05), (0.15, 0.08), (0.1, -0.3))
    pen.oval("white", -0.6, 0.1, 0.11, 0.11)
    pen.oval("black", -0.62, 0.1, 0.055, 0.055)


def flower(pen: Pen, chance: random.Random) -> None:
    petals = chance.choice(_PAINTS[:1] + _PAINTS[3:6])
    for x, y in _around(chance.randint(6, 8)):
        pen.oval(petals, 0.62 * x, 0.62 * y, 0.3, 0.3)
    pen.oval("#ffd60a", 0, 0, 0.38, 0.38)


def draw(thing: str, seed: int, size: int = 256) -> Image.Image:
    chance = random.Random(f"{thing} {seed}")
    image = Image.new("RGB", (_CANVAS, _CANVAS), f"hsl({chance.randint(170, 230)}, 60%, 87%)")
    painters = {painter.__name__: painter for painter in (boat, house, tree, fish, flower)}
    painters[thing](Pen(image, chance), chance)
    return image.resize((size, size), Image.Resampling.LANCZOS)


def scene(*things: str) -> Image.Image:
    """Up to three things, each at a tenth of the picture, in `SCENE_PLACES`."""
    image = Image.new("RGB", (960, 640), "#d5e3ee")
    for thing, (left, top) in zip(things, SCENE_PLACES, strict=False):
        image.paste(draw(thing, 0), (left, top))
    return image


def _around(count: int) -> list[tuple[float, float]]:
    return [(math.cos(n * math.tau / count), math.sin(n * math.tau / count)) for n in range(count)]


if __name__ == "__main__":
    files = {f"supports/{thing}/{n}.jpg": (thing, n) for thing in LABELS for n in range(1, 6)}
    files |= {f"queries/{thing}.jpg": (thing, 0) for thing in LABELS + STRANGERS}
    for name, drawing in files.items():
        path = Path(__file__).parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draw(*drawing).save(path, quality=88)
    scene("boat", "tree", "fish").save(Path(__file__).parent / "scene.jpg", quality=88)
