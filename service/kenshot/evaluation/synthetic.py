"""Pictures made up from a set's own, for the situations that public sets lack."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from kenshot.evaluation.datasets import naming
from kenshot.images.decoding import decode
from kenshot.images.picture import Picture

SIDE = 224
OBJECT_SIDE = 84


def burst_frame(random: np.random.Generator, picture: Picture) -> Picture:
    """The same shot a moment later: moved by a few percent, and a little lighter or darker."""
    image = decoded(picture)
    left, top = random.uniform(0, 0.05, 2) * image.size
    box = left, top, left + 0.95 * image.width, top + 0.95 * image.height
    moved = image.resize(image.size, Image.Resampling.BICUBIC, box)
    return as_picture(ImageEnhance.Brightness(moved).enhance(random.uniform(0.95, 1.05)), 92)


def resaved(random: np.random.Generator, picture: Picture) -> Picture:
    """As a messenger passes it on: a little smaller, and compressed again."""
    image, scale = decoded(picture), random.uniform(0.8, 1)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return as_picture(image.resize(size, Image.Resampling.LANCZOS), int(random.integers(70, 96)))


def camera_frame(random: np.random.Generator, backdrop: Picture, thing: Picture | None) -> Picture:
    """A fixed view in changing light, perhaps with a thing set down somewhere near its middle."""
    image = _square(backdrop, SIDE)
    if thing:
        outline = Image.new("L", (OBJECT_SIDE, OBJECT_SIDE))
        ImageDraw.Draw(outline).ellipse((2, 2, OBJECT_SIDE - 3, OBJECT_SIDE - 3), 255)
        turned = _square(thing, OBJECT_SIDE).rotate(
            random.uniform(-20, 20), Image.Resampling.BICUBIC
        )
        left, top = ((SIDE - OBJECT_SIDE) // 2 + random.integers(-25, 26, 2)).tolist()
        image.paste(turned, (left, top), outline.filter(ImageFilter.GaussianBlur(1)))
    slope = np.linspace(-1, 1, SIDE)[:, None] * random.uniform(-0.25, 0.25)
    light = random.uniform(0.55, 1.25) * random.uniform(0.9, 1.1, 3) * (1 + slope)
    return as_picture(of_values(np.asarray(image) * light + random.normal(0, 3, (SIDE, SIDE, 3))))


def blank_frames(random: np.random.Generator, count: int) -> list[Picture]:
    """Seven at least: black, white, grey, a covered lens, noise, and plain ones of any colour."""
    shape = SIDE, SIDE, 3
    plain = [
        (0, 0, 0),
        (255, 255, 255),
        (128, 128, 128),
        *random.integers(256, size=(count - 7, 3)),
    ]
    frames = [np.full(shape, colour) for colour in plain]
    frames += [random.normal(level, 4, shape) for level in (6, 128)]
    frames += [random.integers(256, size=shape), random.integers(256, size=(SIDE, SIDE, 1))]
    return [as_picture(of_values(np.broadcast_to(frame, shape))) for frame in frames]


def covered_lenses(random: np.random.Generator, count: int) -> list[Picture]:
    """Frames that show nothing, unlike `blank_frames`: uneven, tinted, some with a time on them."""
    frames = []
    for number in range(count):
        tones = (
            random.uniform(0, 230)
            * random.uniform(0.6, 1.1, (2, 3, 1))
            * random.uniform(0.7, 1.1, 3)
        )
        glow = np.asarray(of_values(tones).resize((320, 240), Image.Resampling.BICUBIC))
        frame = of_values(glow + random.normal(0, random.uniform(0, 6), (240, 320, 1)))
        if number % 3 == 0:
            ImageDraw.Draw(frame).text((6, 4), f"03:14:{number:02}", "white")
        frames.append(as_picture(frame, 70))
    return frames


def cut(picture: Picture) -> Picture:
    """Its crop, as a file of its own."""
    with naming(picture):
        return as_picture(decode(picture.read(), SIDE, picture.crop))


def _square(picture: Picture, side: int) -> Image.Image:
    return decoded(picture).resize((side, side), Image.Resampling.BICUBIC)


def decoded(picture: Picture) -> Image.Image:
    with naming(picture):
        return decode(picture.read(), SIDE)


def of_values(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def as_picture(image: Image.Image, quality: int = 90) -> Picture:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Picture.of_bytes("synthetic", file.getvalue())
