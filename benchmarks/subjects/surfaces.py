"""Surfaces that never align, and the damage that any surface may have."""

import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.subjects.shooting import (
    Camera,
    Change,
    Random,
    Subject,
    between,
    blot,
    blurred,
    clouds,
    directions,
    greyed,
    opened,
    pick,
)
from kenshot.evaluation.synthetic import of_values

DAMAGES = "scratch", "spot", "stain", "chip", "wear"


def surface(random: Random, textures: Sequence[bytes]) -> Subject:
    plain = (
        _machined(random) if random.random() < 0.55 else _cut_from(random, pick(random, textures))
    )
    names = [DAMAGES[n] for n in random.permutation(len(DAMAGES))]
    count = random.integers(2, 5)
    kinds = {name: damage(random, name) for name in names[:count]}
    strange = [damage(random, name) for name in names[count:] for _ in range(3)]
    after, light = [greyed] * int(random.random() < 0.5), between(random, 0.1, 0.7)
    camera = Camera(turn=3, light=light, noise=random.uniform(1, 4), after=after)
    harmless = {"quality": 40}, {"light": 1.4 * light}, {"after": [*after, blurred]}, {}
    return Subject(plain, camera, kinds, strange, harmless)


def _cut_from(random: Random, photo: bytes):
    whole, share = opened(photo), random.uniform(0.3, 0.85)

    def plain(random: Random, _: int) -> Image.Image:
        shares = share * random.uniform(0.8, 1.1, 2)
        corner = random.uniform(0, 1 - shares) * whole.size
        box = *corner, *(corner + shares * whole.size)
        return whole.resize((360, 360), Image.Resampling.BICUBIC, box)

    return plain


def _machined(random: Random):
    """Grain of several sizes, drawn out in one direction, with harmless specks and a rim."""
    grains = [
        (int(across), int(max(2, across / between(random, 1, 60))), between(random, 0.025, 0.12))
        for across in (between(random, x, 2.5 * x) for x in (3, 10, 30, 80))
    ]
    grains.append((180, 180, between(random, 0.01, 0.08)))
    tone = random.uniform(70, 170) * (random.uniform(0.7, 1.2, 3) if random.random() < 0.4 else 1)
    specks, rim, unevenness = (
        random.choice([0, 3, 12]),
        random.choice([0, 0.05]),
        random.uniform(0.1, 0.7),
    )
    turns = int(random.integers(2))

    def plain(random: Random, _: int) -> Image.Image:
        size = tuple(random.integers(240, 420, 2).tolist())
        grain = sum(
            clouds(random, size, x, y) * z * np.exp(random.normal(0, unevenness))
            for x, y, z in grains
        )
        light = np.exp(grain)
        for edge in light, light[:, ::-1], light.T, light.T[:, ::-1]:
            if random.random() < 0.6:
                edge[:, : int(random.uniform(0, rim) * size[0])] *= between(random, 0.2, 1.5)
        marks = Image.new("L", size)
        for _ in range(random.poisson(specks)):
            start = random.random(2) * size
            end = start + random.normal(0, between(random, 1, 25), 2)
            ImageDraw.Draw(marks).line([*start, *end], int(random.uniform(15, 75)), 2)
        light *= 1 + random.choice([-1, 1]) * np.asarray(marks) / 255
        image = of_values(light[..., None] * tone * np.ones(3)).filter(
            ImageFilter.GaussianBlur(0.6)
        )
        return image.rotate(90 * turns, expand=True).convert("RGBA")

    return plain


def damage(random: Random, name: str) -> Change:
    """One kind of it, which differs in shape and place each time."""
    is_dark = random.random() < 0.7
    depth = random.uniform(0.15, 0.4) if name == "stain" else random.uniform(0.3, 0.75)
    return functools.partial(_damaged, name, is_dark, depth, random.uniform(0.7, 1.4))


def _damaged(name, is_dark, depth, scale, random: Random, image: Image.Image) -> Image.Image:
    left, top, right, bottom = image.getbbox()
    depth = min(0.9, depth * random.uniform(0.7, 1.25))
    side, place = scale * between(random, 0.6, 1.6) * min(image.size), random.uniform(0.1, 0.9, 2)
    if name == "chip":
        place[random.integers(2)] = random.choice([0.01, 0.99])
    centre = (left, top) + place * (right - left, bottom - top)
    values = np.asarray(image, np.float32)[..., :3]
    is_dark = is_dark and values[int(centre[1]), int(centre[0])].mean() > 40
    tone = values * (1 - depth) if is_dark else values + 130 * depth
    if name == "scratch":
        steps = directions(random.uniform(0, 2 * np.pi) + random.normal(0, 0.3, 8).cumsum())
        points = centre + steps.cumsum(0) * side * random.uniform(0.012, 0.04)
        mask = Image.new("L", image.size)
        ImageDraw.Draw(mask).line(points.ravel().tolist(), 255, int(random.integers(2, 5)))
        mask = mask.filter(ImageFilter.GaussianBlur(0.7))
    else:
        radius, blur = {
            "spot": (0.018, 1),
            "stain": (0.14, 4),
            "chip": (0.06, 1),
            "wear": (0.09, 2),
        }[name]
        mask = blot(random, image.size, centre, side * radius, blur)
    if name == "chip":
        tone = tone * np.exp(0.3 * clouds(random, image.size, 60))[..., None]
    elif name == "wear":
        smooth = np.asarray(image.filter(ImageFilter.GaussianBlur(5)))[..., :3]
        tone = smooth * np.exp(0.3 * depth * clouds(random, image.size, 70))[..., None]
    damaged = Image.composite(of_values(tone), image.convert("RGB"), mask)
    damaged.putalpha(image.getchannel("A"))
    return Image.composite(damaged, image, image.getchannel("A"))
