"""From a file's bytes to the picture that a viewer shows."""

import math

from PIL import ExifTags, Image

from kenshot.images.colour import colour_space, eight_bit_converter, to_srgb
from kenshot.images.loading import load
from kenshot.images.picture import MAX_PIXELS, WHOLE, Crop

_Box = tuple[int, int, int, int]

_STRIP_PIXELS = 1 << 22
_LONG_ENOUGH = 8192
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(
    data: bytes, at_least: int, crop: Crop | None = None, max_pixels: int = MAX_PIXELS
) -> Image.Image:
    """The picture upright, cropped and in sRGB.

    A large picture is shrunk as far as is cheap, while both sides of the crop keep `at_least`
    pixels. Only a very long and thin one may keep fewer.
    """
    crop = crop or WHOLE
    side = math.ceil(min(at_least / min(crop.width, crop.height), max_pixels))
    stored = load(data, side, max_pixels)
    orientation = _orientation(stored)
    image = _shrunk(stored, _stored_box(crop, orientation, *stored.size), at_least)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    return to_srgb(image, colour_space(stored, data))


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # A viewer shows a picture with broken EXIF as it is stored.
        return None


def _stored_box(crop: Crop, orientation: object, width: int, height: int) -> _Box:
    """Where a crop of the upright picture lies before it is turned."""
    if orientation in (5, 6, 7, 8):
        top, left, bottom, right = crop.box(height, width)
    else:
        left, top, right, bottom = crop.box(width, height)
    if orientation in (2, 3, 7, 8):
        left, right = width - right, width - left
    if orientation in (3, 4, 6, 7):
        top, bottom = height - bottom, height - top
    return left, top, right, bottom


def _shrunk(image: Image.Image, box: _Box, at_least: int) -> Image.Image:
    """In eight bits. Strip by strip, since each step would otherwise copy a large picture."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    factor = max(1, min(width, height) // at_least, max(width, height) // _LONG_ENOUGH)
    rows = factor * math.ceil(_STRIP_PIXELS / (width * factor))
    to_eight_bits = eight_bit_converter(image)
    strips = [
        to_eight_bits(image.crop((left, y, right, min(y + rows, bottom)))).reduce(factor)
        for y in range(top, bottom, rows)
    ]
    shrunk = Image.new(strips[0].mode, (strips[0].width, math.ceil(height / factor)))
    for number, strip in enumerate(strips):
        shrunk.paste(strip, (0, number * rows // factor))
    return shrunk
