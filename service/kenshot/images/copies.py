"""The small copy of a support that is stored in place of the original."""

import io
import re

from PIL import Image

from kenshot.images.decoding import decode
from kenshot.images.formats import picture_format
from kenshot.images.picture import MAX_PIXELS, WHOLE, Crop

SHORT_SIDE = 336
LONG_SIDE = 8 * SHORT_SIDE

_QUICK_SHORT_SIDE = 448
_JPEG_TABLES_BYTES = 1024
_JPEG_END = b"\xff\xd9"
_PLAIN_JFIF_START = b"\xff\xd8\xff\xe0\0\x10JFIF\0"
_METADATA_OR_END = rb"\xff[\xe0-\xef\xfe\xd9]"  # Pixel data never holds these markers.


def make_copy(data: bytes, crop: Crop | None = None, max_pixels: int = MAX_PIXELS) -> bytes:
    """Upright, cropped, in sRGB and without metadata; lossless unless it had to be shrunk.

    The copy of a copy has the same pixels, so export and import change no answer.
    """
    # With one pixel more, a picture that was shrunk while decoding cannot pass for a small one.
    image = decode(data, SHORT_SIDE + 1, crop, max_pixels)
    image.info.clear()
    file = io.BytesIO()
    scale = min(SHORT_SIDE / min(image.size), LONG_SIDE / max(image.size))
    if scale < 1:
        image = image.resize(_scaled(image, scale), Image.Resampling.LANCZOS)
        image.save(file, "JPEG", quality=92, subsampling=0)
    elif crop in (None, WHOLE) and _is_bare_jpeg(data, image.width * image.height):
        return data
    else:
        image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def quick_copy(image: Image.Image) -> bytes:
    """Of a picture that has been decoded for a query. Shrinking it further would cost too much."""
    scale = min(_QUICK_SHORT_SIDE / min(image.size), LONG_SIDE / max(image.size))
    if scale < 1:
        image = image.resize(_scaled(image, scale), Image.Resampling.BOX)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90, comment=b"")
    return file.getvalue()


def plain_file(image: Image.Image) -> bytes:
    """Its very pixels, in the format that is quickest to write and to read."""
    image.save(file := io.BytesIO(), "BMP")
    return file.getvalue()


def copy_format(copy: bytes) -> str:
    """Its media subtype, which serves as a file suffix too."""
    return "jpeg" if picture_format(copy) == "JPEG" else "png"


def _scaled(image: Image.Image, scale: float) -> tuple[int, int]:
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _is_bare_jpeg(data: bytes, pixels: int) -> bool:
    """Whether the file holds pixels and nothing else: a PNG of them would be far larger."""
    if len(data) > _JPEG_TABLES_BYTES + 3 * pixels:  # More than raw pixels take, so it is padded.
        return False
    has_plain_ends = data.startswith(_PLAIN_JFIF_START) and data.endswith(_JPEG_END)
    return has_plain_ends and len(re.findall(_METADATA_OR_END, data)) == 2
