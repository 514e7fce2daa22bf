"""From a file's own colours to those that a viewer shows."""

import contextlib
import functools
import io

import numpy as np
from PIL import Image, ImageCms


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The same picture in a mode that Pillow can resample."""
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        is_fractions = image.mode == "F" and levels.max() <= 1
        scale = np.float32(255 if is_fractions else 1 if image.mode == "F" else 1 / 257)
        return Image.fromarray((levels * scale).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA") else "RGBA"
    elif image.mode in ("1", "L"):
        mode = "L"
    else:
        mode = "CMYK" if image.mode == "CMYK" else "RGB"
    return image if image.mode == mode else image.convert(mode)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An eight-bit picture in sRGB, with its transparency on white."""
    if image.mode in ("LA", "RGBA"):
        white = Image.new("RGB", image.size, "white")
        white.paste(to_srgb(image.convert(image.mode[:-1]), profile), mask=image.getchannel("A"))
        return white
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a broken profile, which viewers ignore too."""
    with contextlib.suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
