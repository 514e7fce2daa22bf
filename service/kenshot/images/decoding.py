"""From a file's bytes to the picture that a viewer shows."""

import functools
import io
import math

from PIL import ExifTags, Image

from kenshot.errors import BadPictureError
from kenshot.images.colour import to_eight_bits, to_srgb
from kenshot.images.crop import WHOLE, Crop
from kenshot.images.formats import require_picture

MAX_PIXELS = 250_000_000

# Pillow's own limit refuses a 200-megapixel phone photo; `decode` enforces ours.
Image.MAX_IMAGE_PIXELS = None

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
    """The first frame, upright, cropped and in sRGB.

    A large picture is shrunk as far as is cheap, while both sides of the crop keep `at_least`
    pixels.
    """
    crop = crop or WHOLE
    side = math.ceil(min(at_least / min(crop.width, crop.height), max_pixels))
    image = _load(data, side, max_pixels)
    turn, profile = _turn(image), image.info.get("icc_profile")
    image = to_eight_bits(image)
    if (factor := min(image.size) // side) > 1:
        image = image.reduce(factor)
    if turn is not None:
        image = image.transpose(turn)
    if crop != WHOLE:
        image = image.crop(crop.box(*image.size))
    return to_srgb(image, profile if isinstance(profile, bytes) else None)


def _load(data: bytes, side: int, max_pixels: int) -> Image.Image:
    kind = require_picture(data)
    if kind == "HEIF":
        _register_heif()
    try:
        image = Image.open(io.BytesIO(data), formats=[kind])
        if fits := image.width * image.height <= max_pixels:
            image.draft(None, (side, side))
            image.load()
    except Exception as error:  # Each decoder has its own ways to complain.
        raise BadPictureError(
            "damaged_picture", f"The {kind} file is truncated or damaged. Save or copy it again."
        ) from error
    if not fits:
        raise BadPictureError(
            "too_many_pixels",
            f"The picture has {image.width} × {image.height} pixels, and the limit is "
            f"{max_pixels:,} in all (KENSHOT_MAX_PIXELS). Shrink it.",
        )
    return image


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # A viewer shows a picture with broken EXIF as it is stored.
        return None


@functools.cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
