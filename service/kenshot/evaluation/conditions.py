"""Photos as they would be under other conditions: by night, on their side, in another colour.

Each is seeded by its original's bytes, so that its features are cached like any other picture's.
"""

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from kenshot.evaluation.datasets import Class, Pool, Rows
from kenshot.evaluation.synthetic import SIDE, as_picture, decoded, of_values
from kenshot.images.picture import Picture

Random = np.random.Generator
Condition = Callable[[Random, Image.Image], Image.Image]

# Of each set, and of each of these classes. Every picture that is made has to be encoded.
_CLASSES, _QUERIES, _JUDGED_FOR_COLOUR = 16, 5, 12
_TWINS, _TWIN_SHOTS, _PACKSHOTS = 16, 3, 50
_HUE_BINS, _SUBJECT_REACH = 16, 44
_LEAST_COLOURED_SHARE, _LEAST_HUE_AGREEMENT = 0.12, 0.85


def shifted(pool: Pool, classes: Sequence[Class], shift: str) -> list[Class]:
    """Some of the classes, with their queries and perhaps their supports under other conditions."""
    of_queries, of_supports, shots = SHIFTS[shift]
    changed = []
    for supports, queries in map(_parted, classes[:_CLASSES]):
        if of_supports:
            supports = _add(pool, supports[:shots], of_supports)
        changed.append(Class(supports, _add(pool, queries, of_queries)))
    return changed


def with_packshots(pool: Pool, classes: Sequence[Class]) -> list[Class]:
    """Two pictures of each class become its packshots, and the rest its queries."""
    parted = (np.split(x.supports, [min(2, len(x.supports) - 1)]) for x in classes[:_PACKSHOTS])
    return [Class(_add(pool, firsts, _packshot), rest) for firsts, rest in parted]


class Twins(NamedTuple):
    """A thing that has one colour, and the same thing in another."""

    original: Class
    recoloured: Class


def twins(pool: Pool, classes: Sequence[Class], at_most: int = _TWINS) -> list[Twins]:
    """Of those classes that have one colour. All pictures of a class are changed alike."""
    found: list[Twins] = []
    for each in map(_parted, classes):
        judged = [pool.pictures[row] for row in each.supports[-_JUDGED_FOR_COLOUR:]]
        if len(found) < at_most and (hue := _common_hue(judged)) is not None:
            random = np.random.default_rng(zlib.crc32(judged[0].read()))
            turn, reach = int(random.integers(85, 171)), random.choice([_SUBJECT_REACH, 256])
            change = functools.partial(_recoloured, hue=hue, turn=turn, reach=reach)
            rows = each.supports[:_TWIN_SHOTS], each.queries
            found.append(Twins(each, Class(*(_add(pool, own, change) for own in rows))))
    return found


def _parted(whole: Class) -> Class:
    """So that no query is made from a support."""
    if whole.queries is not whole.supports:
        return Class(whole.supports, whole.queries[-_QUERIES:])
    count = max(1, min(_QUERIES, len(whole.supports) // 2))
    return Class(whole.supports[: max(1, len(whole.supports) - count)], whole.supports[-count:])


def _add(pool: Pool, rows: Rows, condition: Condition) -> Rows:
    def under(picture: Picture) -> Picture:
        image = decoded(picture)
        return as_picture(condition(np.random.default_rng(zlib.crc32(picture.read())), image))

    return pool.add([under(pool.pictures[row]) for row in rows], pool.names[rows[0]])


def _common_hue(pictures: Sequence[Picture]) -> float | None:
    """None unless nearly all have a coloured subject, and of one hue."""
    hues = [_subject_hue(decoded(picture)) for picture in pictures]
    mean = np.mean([0 if hue is None else np.exp(2j * np.pi * hue / 256) for hue in hues])
    return float(np.angle(mean) * 256 / (2 * np.pi)) if abs(mean) > _LEAST_HUE_AGREEMENT else None


def _night(random: Random, image: Image.Image) -> Image.Image:
    """Dim and noisy: grey as under infrared, or now and then faintly coloured by a lamp."""
    is_lit = random.random() < 0.25
    values = np.asarray(ImageEnhance.Color(image).enhance(0.4 if is_lit else 0), float)
    lamp = np.array([1.25, 0.95, 0.6]) if is_lit else 1
    noise = random.normal(0, random.uniform(4, 11), (*values.shape[:2], 3 if is_lit else 1))
    return of_values(values * lamp * random.uniform(0.25, 0.6) + noise)


def _grey(_: Random, image: Image.Image) -> Image.Image:
    return ImageOps.grayscale(image)


def _sideways(random: Random, image: Image.Image) -> Image.Image:
    return image.rotate(int(random.choice([90, 270])), expand=True)


def _tiny(random: Random, image: Image.Image) -> Image.Image:
    """A thumbnail, or a detector's box around something far away."""
    side = int(random.integers(24, 57))
    return image.resize((side, side), Image.Resampling.BOX)


def _recoloured(_: Random, image: Image.Image, hue: float, turn: int, reach: int) -> Image.Image:
    """The hues within `reach` of one are turned. The whole circle is 256."""
    hsv = np.array(image.convert("HSV"), int)
    distance = np.abs((hsv[..., 0] - hue + 128) % 256 - 128)
    hsv[..., 0] += turn
    turned = Image.frombytes("HSV", image.size, (hsv % 256).astype(np.uint8).tobytes())
    mask = Image.fromarray((255 * np.clip((reach - distance) / 12, 0, 1)).astype(np.uint8))
    return Image.composite(turned.convert("RGB"), image, mask)


def _packshot(random: Random, image: Image.Image) -> Image.Image:
    """Its middle on white, bright and clean, as in a catalogue."""
    outline = Image.new("L", (SIDE, SIDE))
    left, top = random.uniform(0.06, 0.24, 2) * SIDE
    box = left, top, SIDE - left, SIDE - top
    ImageDraw.Draw(outline).rounded_rectangle(box, random.uniform(0.1, 0.4) * SIDE, 255)
    vivid = ImageEnhance.Color(ImageOps.autocontrast(image, 2, preserve_tone=True)).enhance(1.2)
    white = Image.new("RGB", outline.size, "white")
    return Image.composite(vivid.resize(outline.size), white, outline)


def _snapshot(random: Random, image: Image.Image) -> Image.Image:
    """Askew, among more of its kind, a little blurred and in poor light, as on a shelf."""
    shelf = Image.new("RGB", (3 * SIDE, 3 * SIDE))
    for place in range(9):
        turned = image.resize((SIDE, SIDE)).rotate(0 if place == 4 else random.uniform(-40, 40))
        shelf.paste(turned, (place % 3 * SIDE, place // 3 * SIDE))
    corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * random.uniform(0.5, 1)
    quad = (1.5 + corners + random.normal(0, 0.13, (4, 2))) * SIDE
    seen = shelf.transform(
        (SIDE, SIDE), Image.Transform.QUAD, quad.flatten().tolist(), Image.Resampling.BICUBIC
    )
    values = np.asarray(seen.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.8))))
    return of_values(values * random.uniform(0.6, 1.05) * random.uniform(0.85, 1.15, 3))


def _subject_hue(image: Image.Image) -> float | None:
    """From 0 to 256: the hue that the middle has most of, beyond what the border has."""
    hue, saturation, value = np.asarray(image.resize((32, 32)).convert("HSV"), int).T
    is_vivid, is_middle = (saturation > 70) & (value > 50), np.pad(np.ones((16, 16), bool), 8)
    shares = functools.partial(np.bincount, minlength=_HUE_BINS)
    middle, border = (
        shares(hue[part & is_vivid] * _HUE_BINS // 256) / part.sum()
        for part in (is_middle, ~is_middle)
    )
    surplus = middle - border / 2
    surplus += (np.roll(surplus, 1) + np.roll(surplus, -1)) / 2
    best = int(surplus.argmax())
    return (best + 0.5) * 256 / _HUE_BINS if surplus[best] > _LEAST_COLOURED_SHARE else None


class Shift(NamedTuple):
    queries: Condition
    supports: Condition | None = None
    shots: int = 0
    """How many supports of each class are made."""


SHIFTS = {
    "night": Shift(_night),
    "grey": Shift(_grey),
    "sideways": Shift(_sideways),
    "catalogue": Shift(_snapshot, _packshot, 2),
    "tiny": Shift(_tiny, _tiny, 5),
}
