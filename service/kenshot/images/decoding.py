"""From a file's bytes to the picture that a viewer shows."""

import contextlib
import functools
import io
import math
from collections.abc import Iterator

from PIL import ExifTags, Image, ImageFile

from kenshot.errors import BadPictureError
from kenshot.images.colour import to_eight_bits, to_srgb
from kenshot.images.formats import RAW, require_picture
from kenshot.images.picture import MAX_PIXELS, WHOLE, Crop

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
    with _blaming_the_file(kind):
        image = _open(data, kind)
    if _is_preview_of_raw(image):
        raise BadPictureError("not_a_picture", f"The file is {RAW}.")
    if image.width * image.height > max_pixels:
        raise BadPictureError(
            "too_many_pixels",
            f"The picture has {image.width} × {image.height} pixels, and the limit is "
            f"{max_pixels:,} in all (KENSHOT_MAX_PIXELS). Shrink it.",
        )
    with _blaming_the_file(kind):
        image.draft(None, (side, side))
        image.load()
    return image


def _open(data: bytes, kind: str) -> Image.Image:
    # While only the header is read, this forgives damaged or outsize metadata and nothing else.
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        return Image.open(io.BytesIO(data), formats=[kind])
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False


@contextlib.contextmanager
def _blaming_the_file(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each decoder has its own ways to complain.
        raise BadPictureError(
            "damaged_picture", f"The {kind} file is truncated or damaged. Save or copy it again."
        ) from error


def _is_preview_of_raw(image: Image.Image) -> bool:
    """Most RAW files are TIFFs whose first picture is a tiny preview."""
    tags = getattr(image, "tag_v2", {})
    return ExifTags.Base.DNGVersion in tags or tags.get(ExifTags.Base.NewSubfileType) == 1


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # A viewer shows a picture with broken EXIF as it is stored.
        return None


@functools.cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
