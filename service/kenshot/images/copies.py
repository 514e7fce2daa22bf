"""The small copy of a support that is stored in place of the original."""

import io

from PIL import Image

from kenshot.images.crop import WHOLE, Crop
from kenshot.images.decoding import MAX_PIXELS, decode
from kenshot.images.formats import picture_format

SHORT_SIDE = 336
LONG_SIDE = 8 * SHORT_SIDE

_JPEG_END = b"\xff\xd9"
_JFIF_HEADER_BYTES = 14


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
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image.resize(size, Image.Resampling.LANCZOS).save(file, "JPEG", quality=92, subsampling=0)
    elif crop in (None, WHOLE) and _is_bare_jpeg(data):
        return data
    else:
        image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def copy_format(copy: bytes) -> str:
    """Its media subtype, which serves as a file suffix too."""
    return "jpeg" if picture_format(copy) == "JPEG" else "png"


def _is_bare_jpeg(data: bytes) -> bool:
    """Whether the file holds pixels and nothing else: a PNG of them would be far larger."""
    if picture_format(data) != "JPEG" or data.find(_JPEG_END) != len(data) - len(_JPEG_END):
        return False
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    segments = [(name, len(content)) for name, content in getattr(image, "applist", [])]
    return segments == [("APP0", _JFIF_HEADER_BYTES)] and image.mode != "CMYK"
