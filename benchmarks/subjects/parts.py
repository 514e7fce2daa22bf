"""Assembled parts: a body with rows and rings of fittings, any of which may be missing or wrong."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.subjects.shooting import (
    Camera,
    Random,
    Subject,
    between,
    blurred,
    clouds,
    directions,
    opened,
    pick,
    shrunk,
)
from benchmarks.subjects.surfaces import damage
from kenshot.evaluation.synthetic import of_values


class Fitting(NamedTuple):
    place: np.ndarray
    radius: float
    shape: str
    colour: tuple[int, ...]
    trim: tuple[int, ...]
    inside: str

    def draw(self, image: Image.Image, turn: float = 0.0) -> None:
        pen, (x, y), radius = ImageDraw.Draw(image), self.place, self.radius
        if self.shape == "round":
            pen.circle((x, y), radius, self.colour, self.trim, 2)
        elif self.shape == "nut":
            pen.regular_polygon((x, y, radius), 6, 0, self.colour, self.trim, 2)
        else:
            wide, high = {"square": (0.9, 0.9), "wide": (1.2, 0.45), "tall": (0.4, 1.2)}[self.shape]
            box = x - wide * radius, y - high * radius, x + wide * radius, y + high * radius
            pen.rounded_rectangle(box, radius / 6, self.colour, self.trim)
        if self.inside == "slot":
            (reach,) = directions(np.array([turn])) * radius * 0.6
            pen.line([*(self.place - reach), *(self.place + reach)], self.trim, 3)
        elif self.inside == "hole":
            pen.circle((x, y), radius / 3, self.trim)
        elif self.inside:
            pen.text((x, y), self.inside, self.trim, ImageFont.load_default(radius), "mm")


def part(random: Random, textures: Sequence[bytes], photos: Sequence[bytes]) -> Subject:
    size = int(random.uniform(440, 600)), int(random.uniform(360, 480))
    body, fittings = _design(random, size, textures, photos)
    play, spin = random.choice([0, 0, 0.7, 1.5]), random.choice([0, 0, 3])

    def plain(random: Random, _: int) -> Image.Image:
        image = body.copy()
        for each in fittings:
            each._replace(place=each.place + random.normal(0, play, 2)).draw(
                image, spin * random.random()
            )
        return image

    def refitted(old: Fitting, new: Fitting | None, _: Random, image: Image.Image) -> Image.Image:
        reach = 1.25 * old.radius + 3 * play + 2
        box = np.r_[old.place - reach, old.place + reach].astype(int).tolist()
        image.paste(body.crop(box), box)
        if new:
            new.draw(image)
        return image

    def fault(number: int):
        old, other = fittings[number], pick(random, fittings)
        aside = directions(random.uniform(0, 7, 1))[0] * max(
            14, old.radius * random.uniform(0.8, 1.5)
        )
        new = [
            None,
            None,
            None,
            old._replace(colour=_colour(random, unlike=old.colour)),
            old._replace(colour=other.colour if _differ(old.colour, other.colour) else old.trim),
            old._replace(place=old.place + aside),
            other._replace(place=old.place) if other.shape != old.shape else None,
        ]
        return functools.partial(refitted, old, pick(random, new))

    def another_part():
        other, own = _design(random, size, textures, photos)
        for each in own:
            each.draw(other)
        return lambda *_: other

    faults = list(map(fault, np.resize(random.permutation(len(fittings)), max(4, len(fittings)))))
    damages = [damage(random, x) for x in random.permutation(["scratch", "spot", "stain", "chip"])]
    first = faults.pop() if random.random() < 0.7 else damages.pop()
    second = pick(random, [faults.pop, faults.pop, damages.pop, another_part])()
    strange = [*(faults * 8)[:8], *damages, another_part()]
    loose = random.choice([0.1, 0.5, 1, 1, 3])
    light, noise = between(random, 0.03, 0.35), between(random, 0.5, 5)
    camera = Camera(0.02 * loose, 3 * loose, 0.01 * loose * random.random(), light, noise)
    harmless = (
        {"shift": 0.13},
        {"turn": 30, "shift": 0.04},
        {"turn": 20, "shift": 0.08, "zoom": 0.08},
        {"quality": int(random.integers(10, 35))},
        {"quality": int(random.integers(20, 60)), "after": [pick(random, [blurred, shrunk])]},
        {"light": light + 0.25, "noise": noise + 2},
    )
    camera = replace(camera, backdrop=_painted(random, size, _colour(random, 0.15), textures))
    return Subject(plain, camera, {"first": first, "second": second}, strange, harmless)


def _design(random, size, textures, photos) -> tuple[Image.Image, list[Fitting]]:
    middle, half = np.array(size) / 2, np.array(size) / 2 * random.uniform(0.5, 0.78, 2)
    box, outline = [*(middle - half), *(middle + half)], Image.new("L", size)
    ground, is_round = _colour(random, 0.6), random.random() < 0.35
    if is_round:
        ImageDraw.Draw(outline).ellipse(box, 255)
    else:
        ImageDraw.Draw(outline).rounded_rectangle(box, random.uniform(0, 40), 255)
    body = _painted(random, size, ground, textures)
    if random.random() < 0.25:
        body = Image.blend(body, opened(pick(random, photos)).resize(size), 0.8)
    for _ in range(random.choice([0, 3, 10])):
        start, run = (
            middle + half * random.uniform(-1, 1, 2),
            random.permutation([random.normal(0, 150), 0]),
        )
        ImageDraw.Draw(body).line(
            [*start, *(start + run)], tuple(int(x * 0.7) + 30 for x in ground), 2
        )
    body = Image.composite(body, Image.new("RGBA", size), outline)
    fittings: list[Fitting] = []
    families = [
        _family(random, middle, half * (0.72 if is_round else 0.85), ground) for _ in range(4)
    ]
    for family in sorted(families, key=lambda each: -each[0].radius):
        for each in family:
            gaps = (
                np.abs(each.place - x.place).max() - 1.3 * (each.radius + x.radius)
                for x in fittings
            )
            if all(gap > 6 for gap in gaps):
                fittings.append(each)
    return body, fittings


def _family(random: Random, middle, half, ground) -> list[Fitting]:
    """Fittings of one shape, in a ring or a row."""
    count, radius = int(random.integers(2, 7)), between(random, 8, 42)
    if random.random() < 0.5:
        places = directions(
            2 * np.pi * np.arange(count) / count + random.random()
        ) * random.uniform(0.5, 1)
    else:
        places = np.stack(
            [np.linspace(-0.85, 0.85, count), np.full(count, random.uniform(-0.9, 0.9))], 1
        )
        places = places[:, random.permutation(2)]
    shape = pick(random, ["round", "round", "nut", "square", "wide", "tall"])
    colour, is_motley = _colour(random, random.choice([0.1, 1]), ground), random.random() < 0.35
    style = _colour(random, 0.2, colour), pick(random, ["", "", "slot", "hole", "R7"])
    return [
        Fitting(
            middle + half * x,
            radius,
            shape,
            _colour(random, 1, ground) if is_motley else colour,
            *style,
        )
        for x in places
    ]


def _painted(random: Random, size, colour, textures: Sequence[bytes]) -> Image.Image:
    grain = random.choice([0, 0.03, 0.1]) * clouds(random, size, 3)
    if random.random() < 0.35:
        texture = np.asarray(opened(pick(random, textures)).convert("L").resize(size)) / 255
        grain = grain + random.uniform(0.1, 0.5) * (texture - texture.mean())
    return of_values((1 + grain[..., None]) * colour).convert("RGBA")


def _colour(random: Random, vividness: float = 1.0, unlike=None) -> tuple[int, ...]:
    while True:
        grey = random.uniform(15, 240)
        colour = tuple(int(grey + vividness * (x - grey)) for x in random.uniform(0, 255, 3))
        if unlike is None or _differ(colour, unlike):
            return colour


def _differ(first, second) -> bool:
    return bool(np.abs(np.subtract(first, second)).max() > 55)
