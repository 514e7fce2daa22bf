"""From a file's own colours to those that a viewer shows."""

import contextlib
import functools
import io

import numpy as np
from PIL import ExifTags, Image, ImageCms


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The same picture in a mode that Pillow can resample."""
    if image.mode.startswith(("I", "F")):
        return _deep_grey_to_eight_bits(image)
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


def _deep_grey_to_eight_bits(image: Image.Image) -> Image.Image:
    tags, levels = getattr(image, "tag_v2", {}), np.array(image, np.float32)
    if image.mode == "F":
        white = 1 if levels.mean() <= 1 else 255
    else:
        white = 2 ** min(tags.get(ExifTags.Base.BitsPerSample, [16])[0], 16) - 1
    levels *= 255 / white
    grey = levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)
    zero_is_white = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    return Image.fromarray(~grey if zero_is_white else grey)


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a broken profile, which viewers ignore too."""
    with contextlib.suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
