"""Photographing a subject: in changing light, a little out of place, with and without faults."""

import functools
import io
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from kenshot.evaluation.synthetic import as_picture, of_values
from kenshot.training.inspection import STRANGE, Shot

Random = np.random.Generator
Change = Callable[[Random, Image.Image], Image.Image]
GRID = 24
_LEAST_CHANGE = 14  # Of 255: a pixel that changes less has not changed.


@dataclass(frozen=True)
class Camera:
    """Each number is the most that one picture departs from the usual."""

    shift: float = 0.0
    turn: float = 0.0
    zoom: float = 0.0
    light: float = 0.1
    noise: float = 2.0
    quality: int = 88
    after: Sequence[Change] = ()
    backdrop: Image.Image | None = None
    """What shows where the subject is not."""


@dataclass(frozen=True)
class Subject:
    plain: Callable[[Random, int], Image.Image]
    """At a moment, which is negative if no support is of it. What is clear shows the backdrop."""
    camera: Camera
    kinds: Mapping[str, Change]
    """What may have a label of its own."""
    strange: Sequence[Change]
    harmless: Sequence[Mapping[str, object]]
    """Ways in which the camera may be set otherwise for a query."""
    faults: Sequence[Change] = ()
    """Of the picture as a whole, after it has been taken."""
    often: Sequence[Mapping[str, object]] = ()
    """Harmless ways that are each tried once more, since they look much like a change."""

    def shots(self, random: Random) -> list[Shot]:
        """The supports first. Some queries are of a support's moment, without its change."""
        first, *others = self.kinds
        taught = [()] * 10 + [(first,)] * 5 + [(x,) for x in others for _ in range(3)]
        seed, later = int(random.integers(1 << 32)), itertools.count(-1, -1)
        shoot = functools.partial(self._shot, random, seed)
        shots = [shoot(moment, kinds, is_support=True) for moment, kinds in enumerate(taught)]
        asked = [(), (first,), (first,), *((x,) for x in others), (first, others[0])]
        shots += [shoot(next(later), kinds) for kinds in asked]
        shots += [shoot(10, ()), shoot(15, ()), shoot(16, (first,))]
        ways = random.permutation(self.harmless)
        for kinds, way in zip([(), (), (first,), ()], ways, strict=False):
            shots.append(shoot(next(later), kinds, way))
        shots.append(shoot(next(later), (first, STRANGE)))
        shots.append(shoot(next(later), (STRANGE,), pick(random, self.harmless)))
        shots += [shoot(next(later), (STRANGE,)) for _ in range(4)]
        for kinds in [(), (first,)] if self.faults else ():
            shots.append(shoot(next(later), kinds, fault=pick(random, self.faults)))
        for kinds, way in zip(itertools.cycle([(), (first,)]), self.often):
            shots.append(shoot(next(later), kinds, way))
        return [*shots, shoot(next(later), (others[-1], first))]

    def _shot(self, random, seed, moment, kinds, way=None, fault=None, is_support=False) -> Shot:
        own, camera = np.random.default_rng(seed + moment), replace(self.camera, **way or {})
        image, masks = self.plain(own, moment), {}
        for kind in kinds:
            for _ in range(20):
                changed = (self.kinds.get(kind) or pick(random, self.strange))(random, image.copy())
                if np.asarray(mask := _changed(image, changed)).sum() > 255 * 25:
                    break
            masks = {x: y for x, y in masks.items() if _shows(y, mask)}
            image, masks[kind] = changed, mask
        motion = _motion(own, camera, image.size)
        masks = {kind: _moved(mask, motion) for kind, mask in masks.items()}
        image = Image.alpha_composite(camera.backdrop or image, _moved(image, motion))
        image = _lit(own, image.convert("RGB"), camera.light)
        noise = random.standard_normal((image.height, image.width, 1), np.float32)
        image = of_values(np.asarray(image) + camera.noise * noise)
        for change in camera.after:
            image = change(random, image)
        if fault:
            masks[STRANGE] = _changed(image, image := fault(random, image.copy()))
        return Shot(
            as_picture(image, camera.quality), is_support, {x: _cover(y) for x, y in masks.items()}
        )


def _changed(before: Image.Image, after: Image.Image) -> Image.Image:
    changes = np.asarray(ImageChops.difference(before, after)).max(2)
    return Image.fromarray((changes > _LEAST_CHANGE).astype(np.uint8) * 255)


def _shows(mask: Image.Image, over: Image.Image) -> bool:
    return bool(np.asarray(ImageChops.subtract(mask, over)).sum() > 0.4 * np.asarray(mask).sum())


def _cover(mask: Image.Image) -> np.ndarray:
    return np.asarray(mask.convert("F").resize((GRID, GRID), Image.Resampling.BOX)).ravel() / 255


def _motion(random: Random, camera: Camera, size: tuple[int, int]) -> list[float]:
    x, y, turn, zoom = random.uniform(-1, 1, 4)
    angle, middle = np.radians(turn * camera.turn), np.array(size) / 2
    cos, sin = (1 + zoom * camera.zoom) * np.array([np.cos(angle), np.sin(angle)])
    matrix = np.array([[cos, -sin], [sin, cos]])
    start = middle - matrix @ (middle + camera.shift * np.array([x, y]) * size)
    return np.column_stack([matrix, start]).ravel().tolist()


def _moved(image: Image.Image, motion: Sequence[float]) -> Image.Image:
    return image.transform(image.size, Image.Transform.AFFINE, motion, Image.Resampling.BILINEAR)


def _lit(random: Random, image: Image.Image, amount: float) -> Image.Image:
    gains = np.exp(amount * random.uniform(-1.3, 0.7) + amount / 6 * random.uniform(-1, 1, 3))
    shade = 1 + amount / 4 * clouds(random, image.size, 2)
    return of_values(np.asarray(image) * gains.astype(np.float32) * shade[..., None])


def clouds(random: Random, size: tuple[int, int], across: int, down: int = 0) -> np.ndarray:
    """Smooth noise of about 1, with so many bumps. result: (height, width)"""
    values = random.standard_normal((down or across, across), np.float32)
    return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.BICUBIC))


def pick(random: Random, items: Sequence):
    return items[random.integers(len(items))]


def between(random: Random, least: float, most: float) -> float:
    """Evenly on a scale of ratios."""
    return float(least * (most / least) ** random.random())


def opened(photo: bytes) -> Image.Image:
    return Image.open(io.BytesIO(photo)).convert("RGBA")


def directions(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def blot(random: Random, size, centre, radius: float, blur: float = 0.8) -> Image.Image:
    """A mask of an uneven shape."""
    radii = radius * random.uniform(0.7, 1.25, (11, 1)) * random.uniform(0.7, 1.3, 2)
    points = centre + directions(np.linspace(0, 2 * np.pi, 11, endpoint=False)) * radii
    ImageDraw.Draw(mask := Image.new("L", size)).polygon(points.ravel().tolist(), 255)
    return mask.filter(ImageFilter.GaussianBlur(blur))


def blurred(random: Random, image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.6, 1.3)))


def greyed(_: Random, image: Image.Image) -> Image.Image:
    return image.convert("L").convert("RGB")


def shrunk(random: Random, image: Image.Image) -> Image.Image:
    scale = random.uniform(0.45, 0.75)
    return image.resize((round(scale * image.width), round(scale * image.height)))
