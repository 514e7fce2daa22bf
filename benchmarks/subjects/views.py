"""Fixed cameras: a view with weather and traffic, things that come into it, and broken streams."""

import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from benchmarks.subjects.shooting import (
    Camera,
    Change,
    Random,
    Subject,
    between,
    blot,
    clouds,
    greyed,
    opened,
    pick,
    shrunk,
)
from kenshot.evaluation.synthetic import of_values


def view(random: Random, frames: Sequence[bytes], things: Sequence[Sequence[bytes]]) -> Subject:
    """frames: a webcam's, or one photo, which gets made-up weather; things: photos by kind"""
    whole, share = opened(frames[0]).size, random.uniform(0.7, 1, 2)
    corner = random.uniform(0, 1 - share) * whole
    box, size = (*corner, *(corner + share * whole)), (560, int(random.uniform(315, 420)))
    is_mirrored, has_clock = random.random(2) < (0.5, 0.25)
    weather = random.choice([0, 0.4, 1]) if len(frames) == 1 else 0
    has_nights = len(frames) == 1 and random.random() < 0.25
    lamps = (
        sum(np.asarray(blot(random, size, random.random(2) * size, 70, 40)) for _ in range(3)) / 255
    )
    traffic, bays = (
        random.choice([0, 0, 3, 10]),
        random.uniform((0, 0.45), 1, (random.choice([0, 0, 8]), 2)),
    )

    frames = [frames[n] for n in random.permutation(len(frames))]
    asked, taught = frames[: len(frames) // 4 + 1], frames[len(frames) // 4 + 1 :] or frames

    def at_night(_: Random, image: Image.Image) -> Image.Image:
        light = 0.2 + lamps[..., None] * (0.9, 0.7, 0.4)
        return of_values(np.asarray(image)[..., :3] * light).convert("RGBA")

    def plain(random: Random, moment: int) -> Image.Image:
        own = asked if moment < 0 else taught
        image = opened(own[moment % len(own)]).resize(size, Image.Resampling.BICUBIC, box)
        image = ImageOps.mirror(image) if is_mirrored else image
        passing = random.uniform((0, 0.5), 1, (random.poisson(traffic * random.random()), 2))
        for place in *passing, *bays[random.random(len(bays)) < 0.5]:
            thing = _cut_out(random, pick(random, pick(random, things)), 48)
            image = _set_down(random, image, thing, place, between(random, 0.0004, 0.006))
        image = _in_weather(random, image, weather) if weather else image
        return at_night(random, image) if has_nights and random.random() < 0.5 else image

    order = random.permutation(len(things))
    first, second, *strange = (_comer(random, things[n]) for n in order[:10])
    if random.random() < 0.3:
        first = _comer(random, [], _carton(random))
    if not has_nights and random.random() < 0.12:
        second = pick(random, [at_night, _in_fog])
    clock = [_with_clock] * int(has_clock)
    camera = Camera(
        shift=random.choice([0, 0.002, 0.006]),
        light=between(random, 0.05, 0.5),
        noise=between(random, 0.5, 5),
        after=clock,
    )
    harmless = (
        {"shift": 0.05, "turn": 3},
        {"after": [*clock, shrunk]},
        {"after": [*clock, greyed]},
        {"after": [_with_clock]},
        {"quality": 30},
    )
    bumped = {"shift": 0.04, "turn": 3, "backdrop": Image.new("RGBA", size, "black")}
    kinds, often = {"first": first, "second": second}, [bumped, *harmless[2:4], bumped, harmless[3]]
    return Subject(plain, camera, kinds, strange, harmless, [_smeared, _blanked], often)


def _comer(random: Random, photos: Sequence[bytes], thing: Image.Image | None = None) -> Change:
    """One thing or any of a kind, which comes to about one place or to any."""
    area, home = between(random, 0.018, 0.12), random.uniform((0.15, 0.35), 0.85)
    roams, is_faint = random.random(2) < (0.5, 0.2)
    if not thing and random.random() < 0.65:
        thing = _cut_out(random, pick(random, photos))

    def come(random: Random, image: Image.Image) -> Image.Image:
        place = random.uniform((0.12, 0.3), 0.88) if roams else home + random.normal(0, 0.02, 2)
        own = thing or _cut_out(random, pick(random, photos))
        return _set_down(random, image, own, place, area, is_faint)

    return come


def _cut_out(random: Random, photo: bytes, side: int = 160) -> Image.Image:
    size = side, int(side * between(random, 0.45, 2))
    image = ImageOps.fit(opened(photo), size, bleed=0.1)
    if random.random() < 0.7:
        image.putalpha(blot(random, (64, 64), 32, 28).resize(size))
    return image


def _carton(random: Random) -> Image.Image:
    colour = np.array([190, 150, 100]) * random.uniform(0.7, 1.25) * random.uniform(0.9, 1.1, 3)
    width, height = random.integers(80, 140, 2).tolist()
    pen = ImageDraw.Draw(image := Image.new("RGBA", (width, height), tuple(colour.astype(int))))
    pen.rectangle((0, 0, width, height // 5), tuple((colour * 0.8).astype(int)))
    pen.line((width / 2, 0, width / 2, height), tuple((colour * 1.15).astype(int)), 10)
    pen.rectangle((8, height - 30, 8 + random.integers(30), height - 12), "white")
    return image


def _set_down(random, image, thing, place, area: float, is_faint: bool = False) -> Image.Image:
    """In the picture's light. A faint thing has the colours of the place where it stands."""
    scale = np.sqrt(area * np.prod(image.size) / np.prod(thing.size)) * random.uniform(0.85, 1.15)
    thing = thing.resize(np.ceil(scale * np.array(thing.size)).astype(int).tolist())
    thing = thing.rotate(random.normal(0, 7), Image.Resampling.BICUBIC, expand=True)
    corner = (place * image.size - np.array(thing.size) / 2).astype(int)
    values = np.asarray(thing, np.float32)[..., :3]
    if is_faint:
        there = np.asarray(image.resize((6, 6)))[
            min(5, int(6 * place[1])), min(5, int(6 * place[0]))
        ]
        light = (there[:3] + 10.0) / (values.mean((0, 1)) + 25)
    else:
        light = np.clip(np.asarray(image.reduce(16))[..., :3].mean((0, 1)) / 120, 0.2, 1.1)
    image.paste(of_values(values * light), corner.tolist(), thing)
    return image


def _in_weather(random: Random, image: Image.Image, amount: float) -> Image.Image:
    """Shadows with edges, another contrast, and haze."""
    values = (np.asarray(image, np.float32)[..., :3] / 255) ** float(
        np.exp(amount * random.normal(0, 0.25))
    )
    shadows = (
        clouds(random, image.size, int(random.integers(3, 9))) * between(random, 1, 15)
    ).clip(0, 1)
    depth = amount * random.uniform(0, 0.55) * np.array([1, 0.95, 0.8], np.float32)
    values = values * (1 - shadows[..., None] * depth)
    haze = amount * random.uniform(0, 0.2)
    return of_values(255 * (values * (1 - haze) + 0.8 * haze)).convert("RGBA")


def _in_fog(random: Random, image: Image.Image) -> Image.Image:
    fog = Image.new("RGBA", image.size, (190, 190, 195))
    return Image.blend(image.filter(ImageFilter.GaussianBlur(1.5)), fog, random.uniform(0.4, 0.7))


def _with_clock(random: Random, image: Image.Image) -> Image.Image:
    text = "2031-{:02}-{:02} {:02}:{:02}:{:02}".format(*random.integers(1, (13, 29, 24, 60, 60)))
    font, top = _font(), 4 if image.height % 2 else image.height - 24
    pen, left = ImageDraw.Draw(image), 6 if image.height % 4 < 2 else image.width - 170
    if image.height % 3:
        pen.rectangle(pen.textbbox((left, top), text, font), "black")
    pen.text((left, top), text, "white", font)
    return image


@functools.cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(16)


def _smeared(random: Random, image: Image.Image) -> Image.Image:
    values, row = np.array(image), int(random.uniform(0.3, 0.75) * image.height)
    values[row:] = values[row]
    return Image.fromarray(values)


def _blanked(random: Random, image: Image.Image) -> Image.Image:
    colour = pick(random, [(128, 128, 128), (128, 128, 128), (0, 135, 0), (0, 0, 0)])
    image.paste(colour, (0, int(random.uniform(0.3, 0.75) * image.height), *image.size))
    return image
